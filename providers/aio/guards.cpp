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

constexpr auto fix_table = std::to_array<FixInfo>({
    {Fix::LapseGrace, "lapse-grace",
     "a warm sandbox whose lease has vanished is given up, and must sit out the adoption grace"},
    {Fix::ClaimedRollback, "claimed-rollback",
     "a rollback stops a new sandbox only under a claim, and else leaves it to be adopted"},
    {Fix::OwnPorts, "own-ports",
     "a container's port follows from its sandbox id, so it does not pass to another thread"},
    {Fix::CheckIdentity, "check-identity",
     "health checks and stops go by the container's id, and not by its name"},
    {Fix::CountUsers, "count-users",
     "callers and calls in flight are counted, and a peer's use is marked in the store"},
    {Fix::OwnStarts, "own-starts", "a gateway does not adopt a sandbox that it is still starting"},
    {Fix::MarkerOutlastsStop, "marker-outlasts-stop",
     "a teardown marker lasts for the longest stop, and stays if the stop timed out"},
});

}  // namespace

std::span<const FixInfo> fixes() {
  return fix_table;
}

EnumSet<Fix> fixes_named(const std::vector<std::string>& names) {
  EnumSet<Fix> named;
  for (const std::string& name : names) {
    if (name != "all") named.insert(find_named(fix_table, "fix", name).fix);
  }
  for (const FixInfo& fix : fix_table) {
    if (contains(names, "all")) named.insert(fix.fix);
  }
  return named;
}

std::span<const GuardInfo> guards() {
  return guard_table;
}

EnumSet<Guard> guards_named(const std::vector<std::string>& names) {
  EnumSet<Guard> named;
  for (const std::string& name : names) named.insert(find_named(guard_table, "guard", name).guard);
  return named;
}

}  // namespace sandglass::aio
