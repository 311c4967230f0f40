#pragma once

#include "campaign/search/parallel_search.hpp"
#include "scenarios/search/exhaustive.hpp"

namespace sandglass {

/// Spreads the branches of an exhaustive search over the workers. It stops after the branch that uses up the
/// budget.
Explored explore_all(WorkerPool& workers, const Exploration& exploration, Budget budget);

}  // namespace sandglass
