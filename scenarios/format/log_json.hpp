#pragma once

#include "scenarios/format/step_json.hpp"

// The `log` and `messages` of a scenario file.
namespace sandglass {

inline constexpr size_t most_log_events = 5000;

/// `scenario` has its steps. Throws InputError.
std::vector<LogEntry> read_log(const Node& list, const Scenario& scenario);
Json log_entry_to_json(const LogEntry& entry);

std::vector<LogMessage> read_messages(const Node& list);
Json log_message_to_json(const LogMessage& message);

}  // namespace sandglass
