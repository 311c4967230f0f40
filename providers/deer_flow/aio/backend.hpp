#pragma once

#include "providers/deer_flow/aio/pool.hpp"

namespace sandglass::aio {

/// How the provider makes, finds and stops sandboxes.
class SandboxBackend {
 public:
  struct Running {
    Slot* slot;
    SandboxInfo info;
  };

  virtual ~SandboxBackend() = default;
  virtual Outcome<SandboxInfo> create(const Slot& slot) = 0;
  /// False only if the backend raised. Most failures to stop are merely logged.
  virtual bool destroy(const Slot& slot, const SandboxInfo& info) = 0;
  /// Nothing if the backend could not tell.
  virtual std::optional<bool> is_alive(const Slot& slot, const SandboxInfo& info) = 0;
  virtual std::optional<SandboxInfo> discover(const Slot& slot) = 0;
  virtual std::vector<Running> list_running() = 0;
};

std::unique_ptr<SandboxBackend> make_docker_backend(const Environment& env, Pool& pool);
std::unique_ptr<SandboxBackend> make_provisioner_backend(const Environment& env, Pool& pool);

inline constexpr Duration poll_period = 1s;
inline constexpr Duration poll_timeout = 5s;

inline bool wait_for_sandbox_ready(const Environment& env, Address address, Duration timeout) {
  const Frame frame{env.runtime, "wait_for_sandbox_ready"};
  const Time start = env.runtime.wall_clock();
  while (env.runtime.wall_clock() - start < timeout) {
    if (env.services.sandboxes.request(Request::Probe, address, poll_timeout) == Status::Ok) return true;
    env.runtime.sleep(poll_period, false);
  }
  return false;
}

}  // namespace sandglass::aio
