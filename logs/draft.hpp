#pragma once

#include "logs/cues.hpp"

namespace sandglass {

/// Gives a scenario that has only a log the steps and settings that most likely led to it.
/// `notes` is told of each fault and setting that is inferred, and why.
void draft_steps(Scenario& scenario, std::vector<std::string>& notes);

/// The cues that go with those steps. None if the log has no times, or names no conversation.
std::vector<Cue> cues_for(const Scenario& imported);

}  // namespace sandglass
