#pragma once

#include "providers/deer_flow/aio/backend.hpp"
#include "providers/deer_flow/aio/leases.hpp"

namespace sandglass::aio {

/// The ways a sandbox is stopped. Each shuts out this gateway's other threads with a reservation,
/// and its peers with a claim on the lease.
class Teardown {
 public:
  Teardown(const Environment& environment, Pool& pool, Leases& leases, SandboxBackend& backend)
      : env_(environment), pool_(pool), leases_(leases), backend_(backend) {}

  enum class Only : uint8_t { Always, IfWarm, IfIdle, IfUntracked };

  void destroy_tracked(Slot& slot, Only condition);
  /// Returns whether it was stopped. If not, the entry stays in the pool.
  bool destroy_warm(Slot& slot, SandboxInfo info, Only condition);
  void drop_unhealthy(Slot& slot, SandboxInfo checked);
  void destroy_unready(Slot& slot, const SandboxInfo& info);
  void destroy_untracked(Slot& slot, const SandboxInfo& info);
  void evict_oldest_warm();

 private:
  bool holds(Only condition, const Slot& slot) const;
  bool reserve(Slot& slot, Only condition);
  void unreserve(Slot& slot);
  void destroy_reserved(Slot& slot);
  void drop_unhealthy_reserved(Slot& slot, const SandboxInfo& checked);
  /// Stops tracking the sandbox and closes its client. Call it in a critical section.
  std::optional<SandboxInfo> untrack(Slot& slot);
  void pop_warm(Slot& slot, const SandboxInfo& info);
  bool stop_under_marker(Slot& slot, const SandboxInfo& info);

  const Environment& env_;
  Pool& pool_;
  Leases& leases_;
  SandboxBackend& backend_;
};

}  // namespace sandglass::aio
