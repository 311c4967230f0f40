#pragma once

#include "model/result.hpp"
#include "scenarios/search.hpp"

namespace sandglass {

/// Whether the runs of a scenario were as it expects. `result` says which findings are known.
ScenarioOutcome judge_scenario(const Scenario& scenario, const Survey& survey, const Result& result);

}  // namespace sandglass
