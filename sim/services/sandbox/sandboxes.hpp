#pragma once

#include "sim/services/fleet/fleet.hpp"

namespace sandglass {

class ServiceCall;

/// The API inside each sandbox. A request goes to whatever lives at its address when it arrives,
/// and fails at the moment that sandbox ends.
class Sandboxes final : public Fake, public SandboxApi {
 public:
  Sandboxes(RunContext& run, Fleet& fleet) : run_(run), fleet_(fleet) {}

  ClientId open_client(Address address) override;
  void close_client(ClientId client) override;
  Status request(Request request, Address address, Duration timeout) override;
  Answer<Stream> open_download(Address address, Duration timeout) override;
  Answer<ByteRun> read_chunk(Stream& stream) override;

  bool holds_resources() override { return opened_ != closed_; }

 private:
  /// Sends a request; `serve` runs if a ready sandbox is there.
  template <class Serve>
  Status send(Request request, Address address, Duration timeout, Serve serve);
  Status run_command(Incarnation& sandbox, const ServiceCall& call);
  Status gone_or(Status status) const;
  const PlannedRequest& planned_request() const;

  RunContext& run_;
  Fleet& fleet_;
  size_t opened_ = 0;
  size_t closed_ = 0;
};

}  // namespace sandglass
