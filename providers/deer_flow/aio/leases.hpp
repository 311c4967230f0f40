#pragma once

#include "providers/deer_flow/aio/users.hpp"

namespace sandglass::aio {

/// How the provider uses the lease store, and what it assumes when the store does not answer.
class Leases {
 public:
  Leases(const Environment& environment, Pool& pool, std::string_view gateway)
      : env_(environment), pool_(pool), store_(environment, gateway) {}

  enum class Published : uint8_t { Yes, BeingDestroyed, Unknown };

  /// Takes the lease over from whoever has it, to hand the sandbox to a caller.
  Published publish(Slot& slot);
  /// Succeeds only if the lease is free or already this gateway's.
  bool claim(Slot& slot);
  /// `is_spare`: this gateway has no caller on the sandbox, and so a peer may have.
  bool claim_to_destroy(Slot& slot, bool is_spare = false);
  void release(Slot& slot);
  /// Renews the lease, and forgets the sandbox if a peer has it.
  void refresh_or_forget(Slot& slot, bool just_used = false);
  Answer<bool> has_owner(const Slot& slot) { return store_.has_owner(slot); }

  /// Keeps the teardown marker alive until `end_teardown`, which also clears it.
  struct Heartbeat {
    Signal stop;
    Signal ended;
    bool keeps_marker = false;
  };
  std::shared_ptr<Heartbeat> begin_teardown(Slot& slot);
  void end_teardown(Slot& slot, Heartbeat& heartbeat);

  Users& users() { return users_; }

 private:
  bool claim_as(LeaseOperation operation, Slot& slot);
  LeaseOperation destroy_claim() const;
  bool is_busy(const Slot& slot) const;
  bool refresh(Slot& slot, bool just_used);
  void beat(Slot& slot, Heartbeat& heartbeat);

  const Environment& env_;
  Pool& pool_;
  LeaseStore store_;
  Users users_{env_, store_};
};

}  // namespace sandglass::aio
