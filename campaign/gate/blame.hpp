#pragma once

#include "campaign/workers/pool.hpp"
#include "model/results/result.hpp"

namespace sandglass {

/// A cause that a change has brought is to be fixed in that change, even where the decision that shows in the
/// run's events is taken later. So each new finding is placed in the changed function that its run goes
/// through, where that is clear.
void place_in_changes(const WorkerPool& workers, const Scenario& like,
                      const std::vector<ChangedFunction>& changed, std::vector<Finding>& findings);

}  // namespace sandglass
