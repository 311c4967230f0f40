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
  /// The guest keeps the locks of SQLite, and lets those of a life go once it has ended.
  int32_t lives_ended(GatewayId gateway) const {
    return static_cast<int32_t>(std::ranges::count(ended_, gateway));
  }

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
  std::vector<GatewayId> ended_;
  WaitQueue waiters_;
};

}  // namespace sandglass
