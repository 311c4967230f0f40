#pragma once

#include "providers/deer_flow/aio/pool.hpp"

namespace sandglass::aio {

enum class LeaseOperation : uint8_t { Take, Claim, ClaimToDestroy, ClaimOwnToDestroy, Renew, Release };

/// What `Renew` answers, beside 1 for renewed and 0 for lost.
inline constexpr int64_t lease_lapsed = -1;

/// How the Redis client words a call that got no answer.
inline std::string_view error_of(Status status) {
  return status == Status::TimedOut ? "Timeout reading from socket" : "Connection refused";
}

/// A lease says who may reap a sandbox: `own:<gateway>`, or `del:<gateway>` during a teardown.
/// It is kept in Redis, or in this gateway's memory where no peer can see it.
class LeaseStore {
 public:
  LeaseStore(const Environment& environment, std::string_view gateway);

  /// 1 if it was done and 0 if it was refused.
  Answer<int64_t> apply(LeaseOperation operation, Slot& slot);
  Answer<bool> has_owner(const Slot& slot);

  const std::string& name() const { return owned_; }
  Duration ttl() const { return ttl_; }

 private:
  class Script;

  const Environment& env_;
  std::string owned_;
  std::string destroying_;
  Duration ttl_;
  Duration marker_ttl_;
};

}  // namespace sandglass::aio
