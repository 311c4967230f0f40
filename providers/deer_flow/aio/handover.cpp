#include "providers/deer_flow/aio/handover.hpp"

namespace sandglass::aio {
namespace {

Failure being_destroyed(const Slot& slot) {
  return {"SandboxBeingDestroyedError",
          fmt::format("sandbox {} is being destroyed by another instance", slot.id)};
}

Failure unpublished(const Slot& slot) {
  return {"OwnershipBackendError", fmt::format("failed to publish sandbox ownership for {}", slot.id)};
}

bool active_for(const Slot& slot, const Tenant& tenant) {
  return slot.active && slot.active->tenant == &tenant;
}

}  // namespace

Outcome<bool> Handover::reuse(Slot& slot, const Tenant& tenant) {
  const Frame frame{env_.runtime, "_reuse_in_process_sandbox"};
  env_.critical_section();
  if (!active_for(slot, tenant) || slot.reserved || !still_alive(slot, slot.active->info)) return false;

  env_.critical_section();
  if (!active_for(slot, tenant)) return false;
  env_.log("INFO", "Reusing in-process sandbox {} for user/thread {}/{}", slot.id, tenant.user_id,
           tenant.thread_id);
  slot.active->last_activity = env_.runtime.wall_clock();
  if (auto published = publish_cached(slot); !published.value) return published;

  env_.critical_section();
  return !env_.has(Guard::RecheckAfterPublish) || (slot.active && !slot.reserved);
}

Outcome<bool> Handover::reclaim(Slot& slot, const Tenant& tenant) {
  const Frame frame{env_.runtime, "_reclaim_warm_pool_sandbox"};
  env_.critical_section();
  if (!slot.warm) return false;
  if (auto failure = pool_.warm_collision(slot, tenant)) return *failure;
  if (slot.reserved || !still_alive(slot, slot.warm->info)) return false;
  if (auto published = publish_cached(slot); !published.value) return published;

  env_.critical_section();
  if (reserved_meanwhile(slot)) return false;
  if (auto failure = pool_.warm_collision(slot, tenant)) return *failure;
  const auto warm = pool_.take_warm(slot);
  if (!warm) return false;
  pool_.activate(slot, std::make_shared<Client>(env_, warm->info.address), warm->info, tenant);
  env_.log("INFO", "Reclaimed warm-pool sandbox {} for user/thread {}/{} at http://localhost:{}", slot.id,
           tenant.user_id, tenant.thread_id, static_cast<int32_t>(warm->info.address));
  return true;
}

Outcome<bool> Handover::register_discovered(Slot& slot, const Tenant& tenant, const SandboxInfo& info) {
  const Frame frame{env_.runtime, "_register_discovered_sandbox"};
  env_.critical_section();
  if (slot.reserved) return being_destroyed(slot);
  if (auto failure = collision(slot, tenant)) return *failure;

  auto client = std::make_shared<Client>(env_, info.address);
  auto failure = publish_new(slot);
  if (!failure) {
    env_.critical_section();
    failure = reserved_meanwhile(slot) ? being_destroyed(slot) : collision(slot, tenant);
  }
  if (failure) {
    client->close();
    return *failure;
  }
  activate_new(slot, std::move(client), info, tenant);
  env_.log("INFO", "Discovered existing sandbox {} for user/thread {}/{} at http://localhost:{}", slot.id,
           tenant.user_id, tenant.thread_id, static_cast<int32_t>(info.address));
  return true;
}

Outcome<bool> Handover::register_created(Slot& slot, const Tenant& tenant, const SandboxInfo& info) {
  const Frame frame{env_.runtime, "_register_created_sandbox"};
  auto client = std::make_shared<Client>(env_, info.address);
  env_.critical_section();
  auto failure = collision(slot, tenant);
  if (!failure) failure = publish_new(slot);
  if (!failure) {
    env_.critical_section();
    failure = collision(slot, tenant);
  }
  if (failure) {
    env_.log("ERROR",
             "Could not register new sandbox {}; destroying it rather than leaking an untracked container",
             slot.id);
    client->close();
    if (env_.has(Fix::ClaimedRollback)) {
      teardown_.destroy_untracked(slot, info);
    } else if (env_.has(Guard::RegisterRollback)) {
      // Alone among the stops, this one has no reservation, claim or marker.
      backend_.destroy(slot, info);
    }
    return *failure;
  }
  activate_new(slot, std::move(client), info, tenant);
  env_.log("INFO", "Created sandbox {} for thread {} at http://localhost:{}", slot.id, tenant.thread_id,
           static_cast<int32_t>(info.address));
  return true;
}

bool Handover::still_alive(Slot& slot, SandboxInfo info) {
  if (!env_.has(Guard::HealthCheck)) return true;
  {
    const Frame frame{env_.runtime, "_check_tracked_sandbox_alive"};
    if (backend_.is_alive(slot, info).value_or(true)) return true;
  }
  teardown_.drop_unhealthy(slot, info);
  return false;
}

Outcome<bool> Handover::publish_cached(Slot& slot) {
  const Leases::Published published = leases_.publish(slot);
  if (published == Leases::Published::Unknown) return unpublished(slot);
  if (published == Leases::Published::BeingDestroyed) pool_.forget(slot);
  return published == Leases::Published::Yes;
}

std::optional<Failure> Handover::publish_new(Slot& slot) {
  switch (leases_.publish(slot)) {
    case Leases::Published::BeingDestroyed: return being_destroyed(slot);
    case Leases::Published::Unknown: return unpublished(slot);
    default: return std::nullopt;
  }
}

std::optional<Failure> Handover::collision(const Slot& slot, const Tenant& tenant) const {
  auto failure = pool_.active_collision(slot, tenant);
  return failure ? failure : pool_.warm_collision(slot, tenant);
}

bool Handover::reserved_meanwhile(const Slot& slot) const {
  return slot.reserved && env_.has(Guard::RecheckAfterPublish);
}

void Handover::activate_new(Slot& slot, std::shared_ptr<Client> client, const SandboxInfo& info,
                            const Tenant& tenant) {
  if (env_.has(Guard::ActiveWarmExclusive)) pool_.take_warm(slot);
  pool_.activate(slot, std::move(client), info, tenant);
}

}  // namespace sandglass::aio
