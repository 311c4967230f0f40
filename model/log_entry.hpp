#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/time.hpp"

// What a gateway's log says has happened. A scenario carries these so that a run can be held against them.
namespace sandglass {

enum class Said : uint8_t {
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
};

struct SaidInfo {
  Said said;
  std::string_view name;
};

/// In the order of `Said`. The names are part of the scenario format.
inline constexpr auto log_events = std::to_array<SaidInfo>({
    {Said::Starts, "starts"},
    {Said::ShutsDown, "shuts-down"},
    {Said::Prepares, "prepares"},
    {Said::Launched, "launched"},
    {Said::Created, "created"},
    {Said::Reused, "reused"},
    {Said::Reclaimed, "reclaimed"},
    {Said::Discovered, "discovered"},
    {Said::Released, "released"},
    {Said::Adopted, "adopted"},
    {Said::Reaps, "reaps"},
    {Said::Stopped, "stopped"},
    {Said::Evicted, "evicted"},
    {Said::Unhealthy, "unhealthy"},
    {Said::Unready, "unready"},
    {Said::RolledBack, "rolled-back"},
    {Said::Refused, "refused"},
    {Said::Reestablished, "re-established"},
    {Said::LostLease, "lost-lease"},
    {Said::StoreFailed, "store-failed"},
    {Said::CallFailed, "call-failed"},
});

constexpr std::string_view name_of(Said said) {
  return log_events.at(static_cast<size_t>(said)).name;
}

constexpr bool is_handover(Said said) {
  return said >= Said::Created && said <= Said::Discovered;
}

/// What the log does not tell is left empty.
struct LogEntry {
  std::optional<Time> at{};
  Said said{};
  std::string on{};
  std::string thread{};
  int64_t port = 0;

  bool operator==(const LogEntry&) const = default;
};

}  // namespace sandglass
