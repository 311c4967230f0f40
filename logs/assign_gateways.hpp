#pragma once

#include <vector>

#include "model/scenario/scenario.hpp"

namespace sandglass {

/// Gives each entry that lacks one a likely gateway. Each must have its time.
void assign_gateways(std::vector<LogEntry>& log, const Scenario& scenario);

/// Gives the entries of each second times of their own, in their order.
void spread_within_seconds(std::vector<LogEntry>& log);

/// Gives each entry a time of its own: within its second if it has one, and else a likely one.
/// If the log tells of sandboxes from before its first line, that line is moved to leave room for their past.
/// Returns by how much.
Duration assign_times(std::vector<LogEntry>& log, Duration idle_timeout);

}  // namespace sandglass
