#include "sim/services/host/file_locks.hpp"

#include <algorithm>

namespace sandglass {
namespace {

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace

bool FileLocks::lock(std::string_view path, uint64_t file, bool wait) {
  const GatewayId gateway = runtime_.context().gateway;
  while (const Held* held = find(path)) {
    if (held->gateway == gateway && held->file == file) return true;
    if (!wait) return false;
    waiters_.wait(runtime_, {.holder = held->task, .what = "a file lock"});
  }
  held_.push_back({std::string{path}, gateway, file, runtime_.current_task()});
  run_.recorder.call(Service::FileLock, "lock", base_name(path), Status::Ok);
  return true;
}

void FileLocks::unlock(uint64_t file) {
  const GatewayId gateway = runtime_.context().gateway;
  const auto held = std::ranges::find_if(
      held_, [&](const Held& one) { return one.gateway == gateway && one.file == file; });
  if (held == held_.end()) return;
  const std::string path = std::move(held->path);
  held_.erase(held);
  waiters_.wake_all(runtime_);
  run_.recorder.call(Service::FileLock, "unlock", base_name(path), Status::Ok);
}

void FileLocks::gateway_ended(GatewayId gateway) {
  ended_.push_back(gateway);
  if (std::erase_if(held_, [&](const Held& held) { return held.gateway == gateway; }) > 0) {
    waiters_.wake_all(runtime_);
  }
}

const FileLocks::Held* FileLocks::find(std::string_view path) const {
  const bool shared_disk = run_.deployment.shares_disk;
  const auto held = std::ranges::find_if(held_, [&](const Held& one) {
    return one.path == path && (shared_disk || one.gateway == runtime_.context().gateway);
  });
  return held == held_.end() ? nullptr : &*held;
}

}  // namespace sandglass
