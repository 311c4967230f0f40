#pragma once

#include "model/scenario/scenario.hpp"

namespace sandglass {

/// Gives a scenario that has only a log the steps and settings that most likely led to it.
/// `notes` is told of each fault and setting that is inferred, and why.
void draft_steps(Scenario& scenario, std::vector<std::string>& notes);

/// The same for a log whose lines say when each caller came and went, but name no conversation. `log` is the
/// scenario's, with every time filled in.
void draft_tasks(Scenario& scenario, const std::vector<LogEntry>& log);

}  // namespace sandglass
