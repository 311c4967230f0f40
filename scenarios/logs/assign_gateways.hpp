#pragma once

#include <vector>

#include "model/scenario/config.hpp"
#include "model/scenario/log_entry.hpp"

namespace sandglass {

/// Gives each entry that lacks them a likely gateway, and a failed call a likely thread.
void assign_gateways(std::vector<LogEntry>& log, Duration renewal_interval, const Config& config);

/// Gives each entry a time of its own: within its second if it has one, and else a likely one.
/// If the log tells of sandboxes from before its first line, that line is moved to leave room for their past.
/// Returns by how much.
Duration assign_times(std::vector<LogEntry>& log, Duration idle_timeout);

}  // namespace sandglass
