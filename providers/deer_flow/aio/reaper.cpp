#include "providers/deer_flow/aio/reaper.hpp"

#include <algorithm>
#include <unordered_set>

namespace sandglass::aio {

void Reaper::adopt_orphans() {
  if (!env_.has(Guard::Reconciliation)) return;
  const Frame frame{env_.runtime, "_reconcile_orphans"};
  const auto running = backend_.list_running();
  std::unordered_set<const Slot*> listed;
  for (const auto& each : running) listed.insert(each.slot);
  std::erase_if(unowned_since_, [&](const auto& each) { return !listed.contains(each.first); });
  const Time now = env_.runtime.wall_clock();
  for (const auto& [slot, info] : running) {
    // The entry of a container that has been replaced would keep the new one's lease, and never stop it.
    if (env_.has(Fix::CheckIdentity) && slot->warm && !slot->reserved &&
        slot->warm->info.container_id != info.container_id)
      pool_.take_warm(*slot);
    if (env_.has(Guard::ClaimBeforeAdopt) && !(past_grace(*slot, now) && leases_.claim(*slot))) continue;
    env_.critical_section();
    if (slot->active || slot->warm || (slot->acquiring > 0 && env_.has(Fix::OwnStarts))) continue;
    if (slot->reserved && env_.has(Guard::AdoptionHonoursReservation)) continue;
    pool_.park(*slot, {info, nullptr, now});
    unowned_since_.erase(slot);
    env_.log("INFO", "Adopted container {} into warm pool", slot->id);
  }
}

void Reaper::reap_idle() {
  const Frame frame{env_.runtime, "_cleanup_idle_sandboxes"};
  const Time now = env_.runtime.wall_clock();
  env_.critical_section();
  std::vector<Slot*> idle;
  for (Slot* slot : pool_.active()) {
    if (now - slot->active->last_activity > env_.settings.idle_timeout) idle.push_back(slot);
  }
  for (Slot* slot : idle) {
    env_.log("INFO", "Destroying idle sandbox {}", slot->id);
    teardown_.destroy_tracked(*slot, Teardown::Only::IfIdle);
  }
  reap_expired_warm();
}

// A store that has lost its keys makes every sandbox look like an orphan until its owner next renews.
bool Reaper::past_grace(Slot& slot, Time now) {
  if (!env_.settings.redis || !env_.has(Guard::AdoptionGrace)) return true;
  const Frame frame{env_.runtime, "_adoptable_after_grace"};
  const Answer<bool> owned = leases_.has_owner(slot);
  if (!owned.ok()) {
    env_.log("WARNING",
             "Could not read sandbox ownership for {} during reconciliation (deferring adoption): {}",
             slot.id, error_of(owned.status));
    return false;
  }
  if (owned.value) {
    if (env_.has(Guard::GraceReset)) unowned_since_.erase(&slot);
    return false;
  }
  return now - unowned_since_.try_emplace(&slot, now).first->second >= env_.settings.lease;
}

void Reaper::reap_expired_warm() {
  const Frame frame{env_.runtime, "_reap_expired_warm"};
  const Time now = env_.runtime.wall_clock();
  env_.critical_section();
  std::vector<SandboxBackend::Running> expired;
  for (Slot* slot : pool_.warm()) {
    if (now - slot->warm->since > env_.settings.idle_timeout) expired.push_back({slot, slot->warm->info});
  }
  for (const auto& [slot, info] : expired) {
    if (teardown_.destroy_warm(*slot, info, Teardown::Only::IfWarm))
      env_.log("INFO", "Destroyed idle warm-pool sandbox {}", slot->id);
  }
}

}  // namespace sandglass::aio
