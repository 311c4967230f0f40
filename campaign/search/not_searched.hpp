#pragma once

#include "model/results/result.hpp"
#include "scenarios/generate/campaign.hpp"

namespace sandglass {

/// In words: the faults, callers and invariants that apply to the provider, and that the runs did not have.
std::vector<std::string> not_searched(const Scenario& like, const Result& result);

}  // namespace sandglass
