#pragma once

#include "model/scenario/scenario.hpp"

namespace sandglass {

/// Gives a scenario that has only a log the steps and settings that most likely led to it.
/// `notes` is told of each fault and setting that is inferred, and why.
void draft_steps(Scenario& scenario, std::vector<std::string>& notes);

}  // namespace sandglass
