#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "model/basics/ids.hpp"
#include "model/basics/time.hpp"
#include "model/trace/status.hpp"

// The events of a run that can trigger a step.
namespace sandglass {

enum class TriggerEvent : uint8_t {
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

struct TriggerEventInfo {
  TriggerEvent moment;
  std::string_view name;
  std::string_view summary;
};

std::span<const TriggerEventInfo> trigger_events();
const TriggerEventInfo& info(TriggerEvent moment);

/// A step's `when`. A name that is empty matches any.
struct Trigger {
  TriggerEvent moment{};
  std::string on{};
  std::string thread{};
  std::string call{};  ///< a service, or one of its operations
  std::string function{};
  int64_t nth = 1;          ///< counted from the step's `at`
  std::string statement{};  ///< the first line of one of the function's statements, to wait for that instead

  /// The function, and the statement after a line break. That is how the code under test reports it.
  std::string place() const { return statement.empty() ? function : function + '\n' + statement; }

  bool operator==(const Trigger&) const = default;
};

/// Stands for a statement after a function's last.
inline constexpr std::string_view end_of_function = "(end)";

/// A place where a task was about to make a call or take a lock, and so could have been suspended.
struct Point {
  Time at;
  GatewayId gateway;
  TaskId task;
  TriggerEvent moment;
  Service service;
  uint64_t subject;  ///< a hash of the key or name that the call is about
  EventId next_event;
  uint64_t outcome = 0;  ///< a hash of the call's operation and answer; zero if it had none
  CallerId caller{};
};

/// A task has come to a statement of a function that a change touches.
struct Reach {
  static constexpr int features_of_a_statement = 32;

  int feature;  ///< the statement, or one outcome of a condition or a call in it
  TaskId task;
  size_t next_point;
  Time at;
  CallerId caller{};
};

/// How far apart the two sides of one comparison in such a statement have been.
struct Margin {
  int64_t narrowest = INT64_MAX;
  int64_t widest = 0;
  bool was_true = false;
  bool was_false = false;

  void add(const Margin& other) {
    *this = {std::min(narrowest, other.narrowest), std::max(widest, other.widest), was_true || other.was_true,
             was_false || other.was_false};
  }

  /// A side has moved, but never so far as to change the outcome.
  bool is_a_limit_not_passed() const { return was_true != was_false && narrowest < widest; }
};

/// That of coming to it; those of its outcomes follow.
constexpr int feature_of(size_t statement) {
  return static_cast<int>(statement) * Reach::features_of_a_statement;
}

/// Comparisons are numbered as features are.
constexpr size_t statement_of(int feature) {
  return static_cast<size_t>(feature / Reach::features_of_a_statement);
}

}  // namespace sandglass
