#include "providers/aio/guards.hpp"

#include <array>

#include "model/names.hpp"

namespace sandglass::aio {
namespace {

using enum Guard;

constexpr auto guard_table = std::to_array<GuardInfo>({
    {ClaimBeforeAdopt, "claim-before-adopt", "an orphan is adopted only after its lease is claimed"},
    {ClaimBeforeDestroy, "claim-before-destroy", "a sandbox is stopped only after its lease is claimed"},
    {TeardownMarker, "teardown-marker", "a claim to destroy marks the lease, so that no peer can take it"},
    {TeardownHeartbeat, "teardown-heartbeat", "a heartbeat keeps the marker through a slow stop"},
    {HeartbeatReleasesLast, "heartbeat-releases-last", "the heartbeat, not its starter, clears the marker"},
    {AdoptionGrace, "adoption-grace", "a sandbox must look unowned for one lease before it is adopted"},
    {GraceReset, "grace-reset", "seeing an owner starts that grace again"},
    {LapsedIsNotLost, "lapsed-is-not-lost", "a lease that has vanished is claimed again, not given up"},
    {RenewalFailsOpen, "renewal-fails-open", "a renewal that gets no answer keeps the sandbox"},
    {PublishFailsClosed, "publish-fails-closed", "acquire fails if it cannot publish the lease"},
    {ClaimFailsClosed, "claim-fails-closed", "a claim that gets no answer counts as refused"},
    {IndependentRenewal, "independent-renewal", "leases are renewed even when idle_timeout is 0"},
    {WarmRenewal, "warm-renewal", "warm sandboxes' leases are renewed too"},
    {LocalReservation, "local-reservation", "a teardown reserves the sandbox against its own gateway"},
    {AtomicReservation, "atomic-reservation",
     "the last check and the reservation share one critical section"},
    {AcquireEpoch, "acquire-epoch", "a lost lease is not acted on if an acquire has finished since"},
    {InflightMark, "inflight-mark", "nor while an acquire is publishing"},
    {RecheckAfterPublish, "recheck-after-publish", "acquire looks again after its round trip to the store"},
    {AdoptionHonoursReservation, "adoption-honours-reservation", "a reserved sandbox is not adopted"},
    {ForgettingHonoursReservation, "forgetting-honours-reservation", "a reserved sandbox is not forgotten"},
    {ActiveWarmExclusive, "active-warm-exclusive", "a sandbox that becomes active leaves the warm pool"},
    {PopInsideReservation, "pop-inside-reservation",
     "a stopped sandbox leaves the pool while still reserved"},
    {ClaimBeforeUntrack, "claim-before-untrack",
     "a sandbox stays tracked until the claim to destroy succeeds"},
    {ClaimBeforeUnreadyDestroy, "claim-before-unready-destroy",
     "even a sandbox that never got ready is claimed"},
    {HealthCheck, "health-check", "a cached sandbox is checked before it is handed out"},
    {SameEntryCheck, "same-entry-check", "a failed check drops only the entry that was checked"},
    {IdentityCheck, "identity-check", "two threads whose sandbox ids collide do not share one"},
    {CloseClient, "close-client", "HTTP clients are closed"},
    {RegisterRollback, "register-rollback", "a new sandbox that cannot be registered is stopped"},
    {Reconciliation, "reconciliation", "orphans are looked for at start, and at each idle check"},
    {ReplicaEviction, "replica-eviction", "at replicas, the oldest warm sandbox makes room for a new one"},
});

}  // namespace

std::span<const GuardInfo> guards() {
  return guard_table;
}

EnumSet<Guard> guards_named(const std::vector<std::string>& names) {
  EnumSet<Guard> named;
  for (const std::string& name : names) named.insert(find_named(guard_table, "guard", name).guard);
  return named;
}

}  // namespace sandglass::aio
