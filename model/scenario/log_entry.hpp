#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/basics/time.hpp"

// What a gateway's log says has happened. A scenario carries these so that a run can be held against them.
namespace sandglass {

enum class LogEvent : uint8_t {
  Starts,
  ShutsDown,
  Prepares,
  Launched,
  Created,
  Reused,
  Reclaimed,
  Discovered,
  Released,
  Adopted,
  Reaps,
  Stopped,
  Evicted,
  Unhealthy,
  Unready,
  RolledBack,
  Refused,
  Reestablished,
  LostLease,
  StoreFailed,
  CallFailed,
  Complains,  ///< any other warning, error or traceback about a sandbox
};

struct LogEventInfo {
  LogEvent event;
  std::string_view name;
};

/// In the order of `LogEvent`. The names are part of the scenario format.
inline constexpr auto log_events = std::to_array<LogEventInfo>({
    {LogEvent::Starts, "starts"},
    {LogEvent::ShutsDown, "shuts-down"},
    {LogEvent::Prepares, "prepares"},
    {LogEvent::Launched, "launched"},
    {LogEvent::Created, "created"},
    {LogEvent::Reused, "reused"},
    {LogEvent::Reclaimed, "reclaimed"},
    {LogEvent::Discovered, "discovered"},
    {LogEvent::Released, "released"},
    {LogEvent::Adopted, "adopted"},
    {LogEvent::Reaps, "reaps"},
    {LogEvent::Stopped, "stopped"},
    {LogEvent::Evicted, "evicted"},
    {LogEvent::Unhealthy, "unhealthy"},
    {LogEvent::Unready, "unready"},
    {LogEvent::RolledBack, "rolled-back"},
    {LogEvent::Refused, "refused"},
    {LogEvent::Reestablished, "re-established"},
    {LogEvent::LostLease, "lost-lease"},
    {LogEvent::StoreFailed, "store-failed"},
    {LogEvent::CallFailed, "call-failed"},
    {LogEvent::Complains, "complains"},
});

constexpr std::string_view name_of(LogEvent event) {
  return log_events.at(static_cast<size_t>(event)).name;
}

constexpr bool is_handover(LogEvent event) {
  return event >= LogEvent::Created && event <= LogEvent::Discovered;
}

/// Whether it is logged as a warning or an error.
constexpr bool is_failure(LogEvent event) {
  return event >= LogEvent::LostLease || (event >= LogEvent::Unhealthy && event <= LogEvent::RolledBack);
}

/// What the log does not tell is left empty.
struct LogEntry {
  std::optional<Time> at{};
  LogEvent event{};
  std::string on{};
  std::string thread{};
  int64_t port = 0;
  std::string text{};  ///< of a failure, with its names and addresses masked

  bool operator==(const LogEntry&) const = default;
};

/// A wording that was learned from the code under test. logs/pattern.hpp says how it matches.
struct LogMessage {
  std::string pattern;
  std::optional<LogEvent> event{};  ///< none if it tells nothing

  bool operator==(const LogMessage&) const = default;
};

}  // namespace sandglass
