#pragma once

#include "model/results/result.hpp"
#include "scenarios/search/search.hpp"

namespace sandglass {

/// Whether the runs of a scenario were as it expects. `result` says which findings are known.
ScenarioOutcome judge_scenario(const Scenario& scenario, const SearchResult& searched, const Result& result);

}  // namespace sandglass
