#include "providers/deer_flow/aio/teardown.hpp"

#include <algorithm>

namespace sandglass::aio {

void Teardown::destroy_tracked(Slot& slot, Only condition) {
  const Frame frame{env_.runtime, "_destroy_tracked"};
  if (!reserve(slot, condition)) return;
  destroy_reserved(slot);
  unreserve(slot);
}

bool Teardown::destroy_warm(Slot& slot, SandboxInfo info, Only condition) {
  const Frame frame{env_.runtime, "_destroy_warm_entry"};
  if (!reserve(slot, condition)) return false;
  const bool claimed = leases_.claim_to_destroy(slot, true);
  if (!claimed)
    env_.log("INFO", "Refusing to destroy warm-pool sandbox {}: owned by another instance", slot.id);
  const bool stopped = claimed && stop_under_marker(slot, info);
  if (stopped && env_.has(Guard::PopInsideReservation)) pop_warm(slot, info);
  unreserve(slot);
  if (stopped && !env_.has(Guard::PopInsideReservation)) pop_warm(slot, info);
  return stopped;
}

void Teardown::drop_unhealthy(Slot& slot, SandboxInfo checked) {
  const Frame frame{env_.runtime, "_drop_unhealthy_sandbox"};
  if (!reserve(slot, Only::Always)) return;
  drop_unhealthy_reserved(slot, checked);
  unreserve(slot);
}

void Teardown::destroy_unready(Slot& slot, const SandboxInfo& info) {
  if (!env_.has(Guard::ClaimBeforeUnreadyDestroy)) {
    backend_.destroy(slot, info);
    return;
  }
  const Frame frame{env_.runtime, "_destroy_unready_sandbox"};
  destroy_untracked(slot, info);
}

void Teardown::destroy_untracked(Slot& slot, const SandboxInfo& info) {
  if (!reserve(slot, Only::IfUntracked)) return;
  if (leases_.claim_to_destroy(slot)) {
    stop_under_marker(slot, info);
  } else {
    env_.log("WARNING",
             "Not destroying unready sandbox {}: owned by another instance or ownership unavailable",
             slot.id);
  }
  unreserve(slot);
}

void Teardown::evict_oldest_warm() {
  const Frame frame{env_.runtime, "_evict_oldest_warm"};
  env_.critical_section();
  std::vector<std::pair<Slot*, Slot::Warm>> candidates;
  for (Slot* slot : pool_.warm()) candidates.emplace_back(slot, *slot->warm);
  std::ranges::stable_sort(candidates, {}, [](const auto& candidate) { return candidate.second.since; });
  for (const auto& [slot, warm] : candidates) {
    if (!destroy_warm(*slot, warm.info, Only::IfWarm)) continue;
    env_.log("INFO", "Evicted warm-pool sandbox {} to stay within replicas={}", slot->id,
             env_.settings.replicas);
    return;
  }
}

bool Teardown::holds(Only condition, const Slot& slot) const {
  switch (condition) {
    case Only::IfWarm: return slot.warm.has_value();
    case Only::IfIdle:
      return slot.active &&
             !(env_.has(Fix::CountUsers) &&
               slot.active->client->used_since(env_.runtime.now() - env_.settings.idle_timeout)) &&
             env_.runtime.wall_clock() - slot.active->last_activity >= env_.settings.idle_timeout;
    case Only::IfUntracked: return !slot.active && !slot.warm;
    default: return true;
  }
}

bool Teardown::reserve(Slot& slot, Only condition) {
  env_.critical_section();
  if (slot.reserved || !holds(condition, slot)) return false;
  if (!env_.has(Guard::AtomicReservation)) env_.critical_section();
  slot.reserved = env_.has(Guard::LocalReservation);
  return true;
}

void Teardown::unreserve(Slot& slot) {
  env_.critical_section();
  slot.reserved = false;
}

void Teardown::destroy_reserved(Slot& slot) {
  const Frame frame{env_.runtime, "_destroy_reserved"};
  const bool claim_first = env_.has(Guard::ClaimBeforeUntrack);
  if (claim_first && !leases_.claim_to_destroy(slot, true)) {
    env_.log("WARNING", "Refusing to destroy sandbox {}: owned by another instance", slot.id);
    return;
  }
  env_.critical_section();
  const auto info = untrack(slot);
  if (!claim_first && !leases_.claim_to_destroy(slot, true)) return;
  if (!info) {
    leases_.release(slot);
  } else if (stop_under_marker(slot, *info)) {
    env_.log("INFO", "Destroyed sandbox {}", slot.id);
  }
}

void Teardown::drop_unhealthy_reserved(Slot& slot, const SandboxInfo& checked) {
  const Frame frame{env_.runtime, "_drop_unhealthy_reserved"};
  env_.critical_section();
  const bool same_entry = (slot.active && slot.active->info.serial == checked.serial) ||
                          (slot.warm && slot.warm->info.serial == checked.serial);
  if (!same_entry && env_.has(Guard::SameEntryCheck)) return;
  const auto info = untrack(slot);
  if (info && leases_.claim_to_destroy(slot)) stop_under_marker(slot, *info);
  env_.log("WARNING", "Dropped unhealthy sandbox {}: cache failed health check", slot.id);
}

std::optional<SandboxInfo> Teardown::untrack(Slot& slot) {
  const auto active = pool_.take_active(slot);
  const auto warm = pool_.take_warm(slot);
  slot.epoch = 0;
  if (!active) return warm ? std::optional{warm->info} : std::nullopt;
  active->client->close();
  return active->info;
}

void Teardown::pop_warm(Slot& slot, const SandboxInfo& info) {
  env_.critical_section();
  if (slot.warm && slot.warm->info.serial == info.serial) pool_.take_warm(slot);
}

bool Teardown::stop_under_marker(Slot& slot, const SandboxInfo& info) {
  const auto heartbeat = leases_.begin_teardown(slot);
  const bool stopped = backend_.destroy(slot, info);
  heartbeat->keeps_marker = !stopped && env_.has(Fix::MarkerOutlastsStop);
  leases_.end_teardown(slot, *heartbeat);
  return stopped;
}

}  // namespace sandglass::aio
