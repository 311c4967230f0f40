#pragma once

#include <unordered_map>

#include "providers/deer_flow/aio/teardown.hpp"

namespace sandglass::aio {

/// The idle checker's work: adopt what nobody owns, and stop what nobody uses.
class Reaper {
 public:
  Reaper(const Environment& environment, Pool& pool, Leases& leases, SandboxBackend& backend,
         Teardown& teardown)
      : env_(environment), pool_(pool), leases_(leases), backend_(backend), teardown_(teardown) {}

  void adopt_orphans();
  void reap_idle();

 private:
  bool past_grace(Slot& slot, Time now);
  void reap_expired_warm();

  const Environment& env_;
  Pool& pool_;
  Leases& leases_;
  SandboxBackend& backend_;
  Teardown& teardown_;
  std::unordered_map<const Slot*, Time> unowned_since_;
};

}  // namespace sandglass::aio
