#pragma once

#include <unordered_map>

#include "providers/deer_flow/aio/handover.hpp"

namespace sandglass::aio {

class Offloader;

/// `acquire` and `acquire_async`: reuse an active sandbox, reclaim a warm one, or under a file lock
/// discover or create one.
class Acquirer {
 public:
  Acquirer(const Environment& environment, Pool& pool, SandboxBackend& backend, Teardown& teardown,
           Handover& handover, Users& users)
      : env_(environment),
        pool_(pool),
        backend_(backend),
        teardown_(teardown),
        handover_(handover),
        users_(users) {}

  Outcome<std::string> acquire(const Tenant& tenant, AcquireMode mode);

 private:
  struct Thread {
    const Tenant& tenant;
    Slot& slot;
    std::string lock_path;
    Mutex lock{};
  };

  Thread& thread_of(const Tenant& tenant);
  Outcome<bool> from_cache_or_backend(Thread& thread, Offloader& steps);
  Outcome<bool> under_file_lock(Thread& thread, Offloader& steps);
  Outcome<bool> discover_or_create(Thread& thread, Offloader& steps);
  Outcome<bool> create(Thread& thread, Offloader& steps);
  /// Nothing if the coroutine is cancelled.
  std::optional<bool> wait_until_ready(Address address, Offloader& steps);

  const Environment& env_;
  Pool& pool_;
  SandboxBackend& backend_;
  Teardown& teardown_;
  Handover& handover_;
  Users& users_;
  std::unordered_map<const Tenant*, Thread> threads_;
  uint64_t files_opened_ = 0;
};

}  // namespace sandglass::aio
