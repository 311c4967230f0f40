#include "providers/deer_flow/aio/users.hpp"

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"

namespace sandglass::aio {

/// The key lists gateways, each with the time until which it counts, so one that crashes drops out.
class Users::Script final : public NativeScript {
 public:
  Script(const LeaseStore& store, Change change, Time now)
      : store_(store), change_(change), now_(now.time_since_epoch()) {}

  std::string_view name() const override { return "users"; }

  std::function<void(ScriptKey&)> kept() const override {
    return [copy = *this](ScriptKey& key) { copy.run(key); };
  }

  int64_t run(ScriptKey& key) const override {
    const std::string listed = key.get() == nullptr ? "" : *key.get();
    const std::string self = to_hex(hash_text(store_.name()));
    std::vector<std::string> kept;
    for (const std::string_view entry : split_words(listed)) {
      const Duration until{std::stoll(std::string{entry.substr(self.size())})};
      if (!entry.starts_with(self) && until > now_) kept.emplace_back(entry);
    }
    const auto peers = std::ssize(kept);
    if (change_ == Change::None) return peers;
    if (change_ == Change::Add) kept.push_back(self + std::to_string((now_ + store_.ttl()).count()));
    if (kept.empty()) {
      key.erase();
    } else {
      key.set(sandglass::join(kept, " "), store_.ttl());
    }
    return peers;
  }

 private:
  const LeaseStore& store_;
  Change change_;
  Duration now_;
};

void Users::count(Slot& slot) const {
  if (counts_ && !contains(slot.users, env_.runtime.context().caller))
    slot.users.push_back(env_.runtime.context().caller);
}

void Users::join(Slot& slot) {
  count(slot);
  update(slot, Change::Add);
}

void Users::leave(Slot& slot) {
  if (!counts_) return;
  std::erase(slot.users, env_.runtime.context().caller);
  if (slot.users.empty()) update(slot, Change::Remove);
}

void Users::renew(Slot& slot) {
  if (!any_here(slot)) return;
  const Duration timeout = env_.settings.idle_timeout;
  const bool quiet = slot.active && timeout > 0s &&
                     env_.runtime.wall_clock() - slot.active->last_activity > timeout &&
                     !slot.active->client->used_since(env_.runtime.now() - timeout);
  if (slot.acquiring == 0 && (quiet || !slot.active)) slot.users.clear();
  update(slot, any_here(slot) ? Change::Add : Change::Remove);
}

bool Users::peer_may_use(const Slot& slot) {
  return update(slot, Change::None);
}

bool Users::update(const Slot& slot, Change change) {
  if (!counts_ || !env_.settings.redis) return false;
  constexpr Duration timeout = 5s;
  const Script script{store_, change, env_.runtime.now()};
  const Answer<int64_t> peers = env_.services.redis.run_script(script, slot.lease_key + ":users", timeout);
  return !peers.ok() || peers.value > 0;
}

}  // namespace sandglass::aio
