#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/enum_set.hpp"

namespace sandglass::aio {

/// The defences of deer-flow's AIO provider. `--without` switches one off in the native provider.
enum class Guard : uint8_t {
  ClaimBeforeAdopt,
  ClaimBeforeDestroy,
  TeardownMarker,
  TeardownHeartbeat,
  HeartbeatReleasesLast,
  AdoptionGrace,
  GraceReset,
  LapsedIsNotLost,
  RenewalFailsOpen,
  PublishFailsClosed,
  ClaimFailsClosed,
  IndependentRenewal,
  WarmRenewal,
  LocalReservation,
  AtomicReservation,
  AcquireEpoch,
  InflightMark,
  RecheckAfterPublish,
  AdoptionHonoursReservation,
  ForgettingHonoursReservation,
  ActiveWarmExclusive,
  PopInsideReservation,
  ClaimBeforeUntrack,
  ClaimBeforeUnreadyDestroy,
  HealthCheck,
  SameEntryCheck,
  IdentityCheck,
  CloseClient,
  RegisterRollback,
  Reconciliation,
  ReplicaEviction,
};

struct GuardInfo {
  Guard guard;
  std::string_view name;
  std::string_view summary;
};

std::span<const GuardInfo> guards();

/// Throws InputError for an unknown name.
EnumSet<Guard> guards_named(const std::vector<std::string>& names);

}  // namespace sandglass::aio
