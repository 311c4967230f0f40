#pragma once

#include <span>
#include <string>

#include "model/ids.hpp"
#include "model/status.hpp"
#include "model/time.hpp"

// The moments of a run that a step can wait for.
namespace sandglass {

enum class Moment : uint8_t {
  Starts,
  Acquires,
  Acquired,
  Releases,
  Released,
  Creates,
  SendsStop,
  SandboxEnds,
  TakesLease,
  MarksLease,
  DropsLease,
  Calls,
  Locks,
  Enters,
};

struct MomentInfo {
  Moment moment;
  std::string_view name;
  std::string_view summary;
};

std::span<const MomentInfo> moments();
const MomentInfo& info(Moment moment);

/// A step's `when`. A name that is empty matches any.
struct Cue {
  Moment moment{};
  std::string on{};
  std::string thread{};
  std::string call{};  ///< a service, or one of its operations
  std::string function{};
  int64_t nth = 1;  ///< counted from the step's `at`

  bool operator==(const Cue&) const = default;
};

/// A place where a task was about to make a call or take a lock, and so could have been held back.
struct Point {
  Time at;
  GatewayId gateway;
  TaskId task;
  Moment moment;
  Service service;
  uint64_t subject;  ///< a hash of the key or name that the call is about
  EventId next_event;
  uint64_t outcome = 0;  ///< a hash of the call's operation and answer; zero if it had none
};

}  // namespace sandglass
