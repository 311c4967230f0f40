#pragma once

#include "model/sync.hpp"
#include "providers/deer_flow/aio/environment.hpp"

namespace sandglass::aio {

/// The handle on one sandbox: an HTTP client that makes one call at a time.
class Client final : public SandboxHandle {
 public:
  Client(const Environment& environment, Address address)
      : env_(environment), address_(address), id_(env_.services.sandboxes.open_client(address)) {}

  Outcome<std::string> execute() override;
  std::optional<Failure> upload() override;
  Outcome<Content> download(std::string_view path) override;
  /// Waits for a call in flight.
  void close();
  /// Whether a call was in flight at any time since then.
  bool used_since(Time time) const { return busy_until_ > time; }

 private:
  /// Returns the text of the error, if there was one.
  std::optional<std::string> send(Request request);
  Status run_command();
  Outcome<Content> read_file(std::string_view path);

  const Environment& env_;
  Address address_;
  ClientId id_;
  Mutex lock_;
  Time busy_until_ = Time{} - forever;
  bool closed_ = false;
};

}  // namespace sandglass::aio
