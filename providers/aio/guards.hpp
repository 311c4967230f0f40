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

/// Changes that upstream does not have, each against a race that is still there. `--with` switches one on.
enum class Fix : uint8_t {
  LapseGrace,
  ClaimedRollback,
  OwnPorts,
  CheckIdentity,
  CountUsers,
  OwnStarts,
  MarkerOutlastsStop
};

struct FixInfo {
  Fix fix;
  std::string_view name;
  std::string_view summary;
};

std::span<const FixInfo> fixes();

/// "all" names every one. Throws InputError for an unknown name.
EnumSet<Fix> fixes_named(const std::vector<std::string>& names);

}  // namespace sandglass::aio
