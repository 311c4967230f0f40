#include "providers/deer_flow/aio/pool.hpp"

#include <utility>

namespace sandglass::aio {

Pool::Pool(const Environment& environment)
    : env_(environment),
      name_prefix_(text_or(env_.config, "container_prefix", "deer-flow-sandbox") + "-"),
      key_prefix_(text_or(env_.config, "ownership.key_prefix", "deerflow:sandbox:owner")) {
  key_prefix_.erase(key_prefix_.find_last_not_of(':') + 1);
  key_prefix_ += ':';
}

Slot& Pool::slot(std::string_view sandbox_id) {
  if (const auto known = by_id_.find(sandbox_id); known != by_id_.end()) return *known->second;
  const std::string id{sandbox_id};
  Slot& added = slots_.emplace_back(Slot{id, name_prefix_ + id, key_prefix_ + id});
  by_id_.emplace(added.id, &added);
  return added;
}

void Pool::activate(Slot& slot, std::shared_ptr<Client> client, const SandboxInfo& info,
                    const Tenant& tenant) {
  if (!slot.active) active_.push_back(&slot);
  slot.active = {std::move(client), info, &tenant, env_.runtime.wall_clock()};
}

void Pool::park(Slot& slot, const Slot::Warm& warm) {
  warm_.push_back(&slot);
  slot.warm = warm;
}

std::optional<Slot::Active> Pool::take_active(Slot& slot) {
  std::erase(active_, &slot);
  return std::exchange(slot.active, std::nullopt);
}

std::optional<Slot::Warm> Pool::take_warm(Slot& slot) {
  std::erase(warm_, &slot);
  return std::exchange(slot.warm, std::nullopt);
}

std::optional<Failure> Pool::active_collision(const Slot& slot, const Tenant& tenant) const {
  return collision(slot, slot.active ? slot.active->tenant : nullptr, tenant);
}

std::optional<Failure> Pool::warm_collision(const Slot& slot, const Tenant& tenant) const {
  return collision(slot, slot.warm ? slot.warm->tenant : nullptr, tenant);
}

std::optional<Failure> Pool::collision(const Slot& slot, const Tenant* tracked, const Tenant& tenant) const {
  if (tracked == nullptr || tracked == &tenant || !env_.has(Guard::IdentityCheck)) return std::nullopt;
  return Failure{"SandboxIdentityCollisionError", fmt::format("sandbox ID collision for {}", slot.id)};
}

void Pool::forget(Slot& slot, std::optional<uint64_t> epoch) {
  const Frame frame{env_.runtime, "_forget_lost_sandbox"};
  env_.critical_section();
  if (slot.reserved && env_.has(Guard::ForgettingHonoursReservation)) return;
  if (slot.publishing > 0 && env_.has(Guard::InflightMark)) return;
  if (epoch && *epoch != slot.epoch && env_.has(Guard::AcquireEpoch)) return;
  const auto active = take_active(slot);
  take_warm(slot);
  slot.epoch = 0;
  if (active) active->client->close();
}

}  // namespace sandglass::aio
