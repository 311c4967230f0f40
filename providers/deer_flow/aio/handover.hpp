#pragma once

#include "providers/deer_flow/aio/teardown.hpp"

namespace sandglass::aio {

/// The four ways a sandbox becomes active for a caller. Each publishes the lease first.
/// `reuse` and `reclaim` give false when the caller should try the next way.
class Handover {
 public:
  Handover(const Environment& environment, Pool& pool, Leases& leases, SandboxBackend& backend,
           Teardown& teardown)
      : env_(environment), pool_(pool), leases_(leases), backend_(backend), teardown_(teardown) {}

  Outcome<bool> reuse(Slot& slot, const Tenant& tenant);
  Outcome<bool> reclaim(Slot& slot, const Tenant& tenant);
  Outcome<bool> register_discovered(Slot& slot, const Tenant& tenant, const SandboxInfo& info);
  Outcome<bool> register_created(Slot& slot, const Tenant& tenant, const SandboxInfo& info);

 private:
  /// Checks a cached sandbox's health, and drops it if it is dead.
  bool still_alive(Slot& slot, SandboxInfo info);
  /// Publishes a cached sandbox's lease, and forgets the sandbox if a peer is stopping it.
  Outcome<bool> publish_cached(Slot& slot);
  std::optional<Failure> publish_new(Slot& slot);
  std::optional<Failure> collision(const Slot& slot, const Tenant& tenant) const;
  bool reserved_meanwhile(const Slot& slot) const;
  void activate_new(Slot& slot, std::shared_ptr<Client> client, const SandboxInfo& info,
                    const Tenant& tenant);

  const Environment& env_;
  Pool& pool_;
  Leases& leases_;
  SandboxBackend& backend_;
  Teardown& teardown_;
};

}  // namespace sandglass::aio
