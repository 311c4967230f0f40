#include "providers/deer_flow/aio/leases.hpp"

namespace sandglass::aio {
namespace {

constexpr Duration heartbeat_join_timeout = 12s;

}  // namespace

Leases::Published Leases::publish(Slot& slot) {
  const Frame frame{env_.runtime, "_publish_ownership"};
  env_.critical_section();
  ++slot.publishing;
  const Answer<int64_t> taken = store_.apply(LeaseOperation::Take, slot);
  Published result = taken.value != 0 ? Published::Yes : Published::BeingDestroyed;
  if (!taken.ok()) result = env_.has(Guard::PublishFailsClosed) ? Published::Unknown : Published::Yes;
  if (result == Published::Yes) {
    env_.critical_section();
    pool_.mark_published(slot);
  }
  env_.critical_section();
  --slot.publishing;
  return result;
}

bool Leases::claim(Slot& slot) {
  return claim_as(LeaseOperation::Claim, slot);
}

bool Leases::claim_to_destroy(Slot& slot, bool is_spare) {
  if (!env_.has(Guard::ClaimBeforeDestroy)) return true;
  const bool only_own = is_spare && env_.has(Fix::LapseGrace) && env_.settings.redis;
  if (!claim_as(only_own ? LeaseOperation::ClaimOwnToDestroy : destroy_claim(), slot)) return false;
  // A peer joins the users and then takes the lease; this marks the lease and then asks. One sees the other.
  if (!users_.peer_may_use(slot)) return true;
  release(slot);
  return false;
}

void Leases::release(Slot& slot) {
  const Frame frame{env_.runtime, "_release_ownership"};
  if (const Answer<int64_t> answer = store_.apply(LeaseOperation::Release, slot); !answer.ok())
    env_.log("WARNING", "Failed to release sandbox ownership for {}: {}", slot.id, error_of(answer.status));
}

void Leases::refresh_or_forget(Slot& slot, bool just_used) {
  env_.critical_section();
  const uint64_t epoch = slot.epoch;
  if (refresh(slot, just_used) || users_.any_here(slot)) return;
  env_.log("WARNING", "Lost sandbox ownership lease for {}; dropping it from this instance", slot.id);
  pool_.forget(slot, epoch);
}

std::shared_ptr<Leases::Heartbeat> Leases::begin_teardown(Slot& slot) {
  auto heartbeat = std::make_shared<Heartbeat>();
  env_.runtime.spawn([this, &slot, heartbeat] { beat(slot, *heartbeat); }, {});
  return heartbeat;
}

void Leases::end_teardown(Slot& slot, Heartbeat& heartbeat) {
  heartbeat.stop.set(env_.runtime);
  if (env_.has(Guard::HeartbeatReleasesLast)) {
    heartbeat.ended.wait(env_.runtime, {.timeout = heartbeat_join_timeout});
  } else {
    release(slot);
  }
}

bool Leases::claim_as(LeaseOperation operation, Slot& slot) {
  const Frame frame{env_.runtime, "_claim_ownership"};
  const Answer<int64_t> claimed = store_.apply(operation, slot);
  if (claimed.ok()) return claimed.value != 0;
  env_.log("WARNING", "Sandbox ownership claim failed for {} (treating as not owned): {}", slot.id,
           error_of(claimed.status));
  return !env_.has(Guard::ClaimFailsClosed);
}

LeaseOperation Leases::destroy_claim() const {
  return env_.has(Guard::TeardownMarker) ? LeaseOperation::ClaimToDestroy : LeaseOperation::Claim;
}

// A run that failed or was cancelled leaves its sandbox active, with nobody on it.
bool Leases::is_busy(const Slot& slot) const {
  return slot.active && (env_.runtime.wall_clock() - slot.active->last_activity < env_.settings.lease ||
                         slot.active->client->used_since(env_.runtime.now()));
}

bool Leases::refresh(Slot& slot, bool just_used) {
  const Frame frame{env_.runtime, "_refresh_ownership"};
  Answer<int64_t> answer = store_.apply(LeaseOperation::Renew, slot);
  if (answer.ok() && answer.value == lease_lapsed) {
    const bool gives_up = env_.has(Fix::LapseGrace) && env_.settings.redis && !just_used && !is_busy(slot);
    if (gives_up || !env_.has(Guard::LapsedIsNotLost)) return false;
    answer = store_.apply(LeaseOperation::Claim, slot);
    if (answer.ok() && answer.value != 0) {
      env_.log("INFO", "Re-established a lapsed ownership lease for {}", slot.id);
    }
  }
  if (answer.ok()) return answer.value != 0;
  env_.log("WARNING", "Could not renew sandbox ownership for {}, will retry: {}", slot.id,
           error_of(answer.status));
  return env_.has(Guard::RenewalFailsOpen);
}

void Leases::beat(Slot& slot, Heartbeat& heartbeat) {
  const Frame frame{env_.runtime, "beat"};
  const Duration interval = env_.has(Guard::TeardownHeartbeat) ? env_.settings.renewal_interval : forever;
  while (!heartbeat.stop.wait(env_.runtime, {.timeout = interval})) {
    const Answer<int64_t> kept = store_.apply(destroy_claim(), slot);
    if (kept.ok() && kept.value == 0) {
      env_.log("ERROR", "Lost the teardown exclusion for {} while its container stop was still in flight",
               slot.id);
      break;
    }
  }
  if (env_.has(Guard::HeartbeatReleasesLast) && !heartbeat.keeps_marker) release(slot);
  heartbeat.ended.set(env_.runtime);
}

}  // namespace sandglass::aio
