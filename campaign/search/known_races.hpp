#pragma once

#include "campaign/workers/pool.hpp"
#include "model/results/finding.hpp"

namespace sandglass {

/// Names, for each cause, a library scenario whose run has the same cause, and a fix of the native provider
/// under which its routes no longer show. Both are found by running them.
void match_known_races(WorkerPool& workers, std::vector<Finding>& findings);

}  // namespace sandglass
