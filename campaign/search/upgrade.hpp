#pragma once

#include "campaign/workers/pool.hpp"
#include "scenarios/generate/campaign.hpp"

namespace sandglass {

/// For a counterexample of model 1, whose times may no longer fit. If its race shows in a run nearby, the
/// campaign becomes that run, and this returns true. It adds what there is to say to `notes`.
bool find_again(WorkerPool& workers, Campaign& campaign, std::vector<std::string>& notes);

}  // namespace sandglass
