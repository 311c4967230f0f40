#pragma once

#include <string>
#include <vector>

#include "model/services.hpp"
#include "model/sync.hpp"
#include "sim/stage.hpp"

namespace sandglass {

/// Exclusive `flock` locks. Gateways on Docker share a host and so its files; on other backends each
/// has its own disk.
class FileLocks final : public FileLockApi {
 public:
  FileLocks(Stage& stage, Runtime& runtime) : stage_(stage), runtime_(runtime) {}

  bool lock(std::string_view path, uint64_t file, bool wait) override;
  void unlock(uint64_t file) override;

  void release_all(GatewayId gateway);

 private:
  struct Held {
    std::string path;
    GatewayId gateway;
    uint64_t file;
    TaskId task;
  };

  const Held* find(std::string_view path) const;

  Stage& stage_;
  Runtime& runtime_;
  std::vector<Held> held_;
  WaitQueue waiters_;
};

}  // namespace sandglass
