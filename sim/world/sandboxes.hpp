#pragma once

#include "sim/world/fleet.hpp"

namespace sandglass {

class Trip;

/// The API inside each sandbox. A request goes to whatever lives at its address when it arrives,
/// and fails at the moment that sandbox ends.
class Sandboxes final : public SandboxApi {
 public:
  Sandboxes(Stage& stage, Fleet& fleet) : stage_(stage), fleet_(fleet) {}

  ClientId open_client(Address address) override;
  void close_client(ClientId client) override;
  Status request(Request request, Address address, Duration timeout) override;
  Answer<Stream> open_download(Address address, Duration timeout) override;
  Answer<ByteRun> read_chunk(Stream& stream) override;

  size_t open_clients() const { return opened_ - closed_; }

 private:
  /// Sends a request; `serve` runs if a ready sandbox is there.
  template <class Serve>
  Status send(Request request, Address address, Duration timeout, Serve serve);
  Status run_command(Incarnation& sandbox, const Trip& trip);
  Status unless_told_gone(Status status) const;
  const Intent& intent() const;

  Stage& stage_;
  Fleet& fleet_;
  size_t opened_ = 0;
  size_t closed_ = 0;
};

}  // namespace sandglass
