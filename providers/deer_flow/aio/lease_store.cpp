#include "providers/deer_flow/aio/lease_store.hpp"

#include <algorithm>

namespace sandglass::aio {
namespace {

constexpr Duration socket_timeout = 5s;
/// The client's timeout for a stop, and some slack.
constexpr Duration longest_stop = 130s;

class LocalKey final : public ScriptKey {
 public:
  LocalKey(Slot& slot, Time now) : slot_(slot), now_(now) {}

  const std::string* get() override {
    return now_ < slot_.local_lease_expires ? &slot_.local_lease : nullptr;
  }
  void set(std::string_view value, Duration ttl) override {
    slot_.local_lease = value;
    expire(ttl);
  }
  void expire(Duration ttl) override { slot_.local_lease_expires = now_ + ttl; }
  void erase() override { expire(0s); }

 private:
  Slot& slot_;
  Time now_;
};

}  // namespace

class LeaseStore::Script final : public NativeScript {
 public:
  Script(const LeaseStore& store, LeaseOperation operation) : store_(store), operation_(operation) {}

  std::string_view name() const override {
    switch (operation_) {
      case LeaseOperation::Take: return "take";
      case LeaseOperation::Renew: return "renew";
      case LeaseOperation::Release: return "release";
      default: return "claim";
    }
  }

  std::function<void(ScriptKey&)> kept() const override {
    return [copy = *this](ScriptKey& key) { copy.run(key); };
  }

  int64_t run(ScriptKey& key) const override {
    const std::string* lease = key.get();
    const bool absent = lease == nullptr;
    const bool owned = !absent && *lease == store_.owned_;
    const bool ours = owned || (!absent && *lease == store_.destroying_);
    switch (operation_) {
      case LeaseOperation::Take: return write_if(absent || !lease->starts_with("del:"), key, store_.owned_);
      case LeaseOperation::Claim: return write_if(absent || owned, key, store_.owned_);
      case LeaseOperation::ClaimToDestroy: return write_if(absent || ours, key, store_.destroying_);
      case LeaseOperation::ClaimOwnToDestroy: return write_if(ours, key, store_.destroying_);
      case LeaseOperation::Renew:
        if (owned) key.expire(store_.ttl_);
        return absent ? lease_lapsed : static_cast<int64_t>(owned);
      case LeaseOperation::Release:
        if (ours) key.erase();
        return static_cast<int64_t>(ours);
    }
    return 0;
  }

 private:
  int64_t write_if(bool allowed, ScriptKey& key, const std::string& value) const {
    if (allowed) key.set(value, value == store_.destroying_ ? store_.marker_ttl_ : store_.ttl_);
    return static_cast<int64_t>(allowed);
  }

  const LeaseStore& store_;
  LeaseOperation operation_;
};

LeaseStore::LeaseStore(const Environment& environment, std::string_view gateway)
    : env_(environment),
      owned_(fmt::format("own:{}:{:016x}", gateway, env_.runtime.unique_bits())),
      destroying_("del" + owned_.substr(3)),
      ttl_(std::max<Duration>(1ms, std::chrono::floor<std::chrono::milliseconds>(env_.settings.lease))),
      marker_ttl_(env_.has(Fix::MarkerOutlastsStop) ? std::max(ttl_, longest_stop) : ttl_) {}

Answer<int64_t> LeaseStore::apply(LeaseOperation operation, Slot& slot) {
  const Script script{*this, operation};
  const Frame frame{env_.runtime, script.name()};
  if (env_.settings.redis) return env_.services.redis.run_script(script, slot.lease_key, socket_timeout);
  env_.runtime.checkpoint();
  LocalKey key{slot, env_.runtime.now()};
  return {Status::Ok, script.run(key)};
}

Answer<bool> LeaseStore::has_owner(const Slot& slot) {
  const Frame frame{env_.runtime, "owner"};
  return env_.services.redis.has_value(slot.lease_key, socket_timeout);
}

}  // namespace sandglass::aio
