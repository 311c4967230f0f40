#pragma once
#include <cstdint>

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

}  // namespace sandglass::aio
