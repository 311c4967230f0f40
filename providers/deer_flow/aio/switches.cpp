#include "providers/deer_flow/aio/guards.hpp"
#include "providers/deer_flow/aio/provider.hpp"

#include <array>

namespace sandglass::aio {
namespace {

constexpr auto guard_table = std::to_array<Switch>({
    {Guard::ClaimBeforeAdopt, "claim-before-adopt", "an orphan is adopted only after its lease is claimed"},
    {Guard::ClaimBeforeDestroy, "claim-before-destroy",
     "a sandbox is stopped only after its lease is claimed"},
    {Guard::TeardownMarker, "teardown-marker",
     "a claim to destroy marks the lease, so that no peer can take it"},
    {Guard::TeardownHeartbeat, "teardown-heartbeat", "a heartbeat keeps the marker through a slow stop"},
    {Guard::HeartbeatReleasesLast, "heartbeat-releases-last",
     "the heartbeat, not its starter, clears the marker"},
    {Guard::AdoptionGrace, "adoption-grace",
     "a sandbox must look unowned for one lease before it is adopted"},
    {Guard::GraceReset, "grace-reset", "seeing an owner starts that grace again"},
    {Guard::LapsedIsNotLost, "lapsed-is-not-lost",
     "a lease that has vanished is claimed again, not given up"},
    {Guard::RenewalFailsOpen, "renewal-fails-open", "a renewal that gets no answer keeps the sandbox"},
    {Guard::PublishFailsClosed, "publish-fails-closed", "acquire fails if it cannot publish the lease"},
    {Guard::ClaimFailsClosed, "claim-fails-closed", "a claim that gets no answer counts as refused"},
    {Guard::IndependentRenewal, "independent-renewal", "leases are renewed even when idle_timeout is 0"},
    {Guard::WarmRenewal, "warm-renewal", "warm sandboxes' leases are renewed too"},
    {Guard::LocalReservation, "local-reservation", "a teardown reserves the sandbox against its own gateway"},
    {Guard::AtomicReservation, "atomic-reservation",
     "the last check and the reservation share one critical section"},
    {Guard::AcquireEpoch, "acquire-epoch", "a lost lease is not acted on if an acquire has finished since"},
    {Guard::InflightMark, "inflight-mark", "nor while an acquire is publishing"},
    {Guard::RecheckAfterPublish, "recheck-after-publish",
     "acquire looks again after its round trip to the store"},
    {Guard::AdoptionHonoursReservation, "adoption-honours-reservation", "a reserved sandbox is not adopted"},
    {Guard::ForgettingHonoursReservation, "forgetting-honours-reservation",
     "a reserved sandbox is not forgotten"},
    {Guard::ActiveWarmExclusive, "active-warm-exclusive",
     "a sandbox that becomes active leaves the warm pool"},
    {Guard::PopInsideReservation, "pop-inside-reservation",
     "a stopped sandbox leaves the pool while still reserved"},
    {Guard::ClaimBeforeUntrack, "claim-before-untrack",
     "a sandbox stays tracked until the claim to destroy succeeds"},
    {Guard::ClaimBeforeUnreadyDestroy, "claim-before-unready-destroy",
     "even a sandbox that never got ready is claimed"},
    {Guard::HealthCheck, "health-check", "a cached sandbox is checked before it is handed out"},
    {Guard::SameEntryCheck, "same-entry-check", "a failed check drops only the entry that was checked"},
    {Guard::IdentityCheck, "identity-check", "two threads whose sandbox ids collide do not share one"},
    {Guard::CloseClient, "close-client", "HTTP clients are closed"},
    {Guard::RegisterRollback, "register-rollback", "a new sandbox that cannot be registered is stopped"},
    {Guard::Reconciliation, "reconciliation", "orphans are looked for at start, and at each idle check"},
    {Guard::ReplicaEviction, "replica-eviction",
     "at replicas, the oldest warm sandbox makes room for a new one"},
});

constexpr auto fix_table = std::to_array<Switch>({
    {Fix::LapseGrace, "lapse-grace",
     "a quiet sandbox whose lease has vanished is given up, and must sit out the adoption grace"},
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

constexpr std::string_view backend_and_store_functions =
    "create destroy discover is_alive list_running _batch_inspect _get_container_port _is_container_running "
    "_start_container _stop_container _provisioner_create _provisioner_destroy _provisioner_discover "
    "_provisioner_is_alive _provisioner_list claim owner release renew take _claim_ownership close";

}  // namespace

constexpr NativeProvider native{make_provider, guard_table, fix_table, backend_and_store_functions};

}  // namespace sandglass::aio
