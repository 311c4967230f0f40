#pragma once

#include "providers/deer_flow/aio/lease_store.hpp"

namespace sandglass::aio {

/// Who is using a sandbox: this gateway's callers, and in a second key of the store, which gateways have any.
/// Without the fix `count-users` it knows of nobody and makes no call.
class Users {
 public:
  Users(const Environment& environment, const LeaseStore& store)
      : env_(environment), store_(store), counts_(env_.has(Fix::CountUsers)) {}

  /// Counts the running caller. `join` also tells the peers.
  void count(Slot& slot) const;
  void join(Slot& slot);
  void leave(Slot& slot);
  /// A caller that has gone quiet for `idle_timeout`, such as an upload, no longer counts.
  void renew(Slot& slot);

  static bool any_here(const Slot& slot) { return !slot.users.empty(); }
  /// True too if the store does not answer.
  bool peer_may_use(const Slot& slot);

 private:
  enum class Change : uint8_t { None, Add, Remove };
  class Script;

  /// Returns whether a peer is listed.
  bool update(const Slot& slot, Change change);

  const Environment& env_;
  const LeaseStore& store_;
  bool counts_;
};

}  // namespace sandglass::aio
