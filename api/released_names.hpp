#pragma once

#include "model/ledger.hpp"

// Names from earlier releases, so that programs written against those still build.
namespace sandglass {

using Cue = Trigger;
using Moment = TriggerEvent;
using MomentInfo = TriggerEventInfo;
using Said = LogEvent;

inline constexpr size_t action_count = static_cast<size_t>(Action::Suspend) + 1;

inline std::span<const TriggerEventInfo> moments() {
  return trigger_events();
}

inline bool needs_redis(Action action) {
  return info(action).needs.service == "redis";
}

/// `Ledger::is_lease_on` does this with no knowledge of keys.
constexpr bool lease_is_for(std::string_view key, std::string_view sandbox_name) {
  return names_sandbox(key.substr(key.rfind(':') + 1), sandbox_name);
}

}  // namespace sandglass
