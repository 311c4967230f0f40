#pragma once

#include "sim/services/fleet/fleet.hpp"

namespace sandglass {

/// One Docker daemon and its host's ports, shared by every gateway.
///
/// Containers are run with `--rm`, so a name and a port are free the moment their container ends.
/// A stop lands later, even if its client has gone. Until then the container runs and serves.
class Docker final : public Fake, public DockerApi {
 public:
  Docker(RunContext& run, Fleet& fleet) : run_(run), fleet_(fleet) {}

  bool port_is_free(Address port) override;
  Answer<SandboxRecord> run(std::string_view name, Address port, Duration timeout) override;
  Status stop(std::string_view target, Duration timeout) override;
  Answer<SandboxRecords> inspect(std::span<const std::string_view> targets, Duration timeout) override;
  Answer<SandboxRecords> list(std::string_view name_part, Duration timeout) override;

 private:
  RunContext& run_;
  Fleet& fleet_;
};

}  // namespace sandglass
