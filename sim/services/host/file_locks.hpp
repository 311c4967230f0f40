#pragma once

#include <string>
#include <vector>

#include "model/services.hpp"
#include "model/sync.hpp"
#include "sim/run/run_context.hpp"

namespace sandglass {

/// Exclusive `flock` locks. Gateways share them only where the backend has a shared disk.
class FileLocks final : public Fake, public FileLockApi {
 public:
  FileLocks(RunContext& run, Runtime& runtime) : run_(run), runtime_(runtime) {}

  bool lock(std::string_view path, uint64_t file, bool wait) override;
  void unlock(uint64_t file) override;

  void gateway_ended(GatewayId gateway) override;

 private:
  struct Held {
    std::string path;
    GatewayId gateway;
    uint64_t file;
    TaskId task;
  };

  const Held* find(std::string_view path) const;

  RunContext& run_;
  Runtime& runtime_;
  std::vector<Held> held_;
  WaitQueue waiters_;
};

}  // namespace sandglass
