#pragma once

#include "campaign/parallel_search.hpp"
#include "scenarios/logs/matcher.hpp"

namespace sandglass {

/// The run that comes closest to the log of the campaign's scenario. Throws RunFailure.
Match search_for_log(WorkerPool& workers, const Campaign& campaign, Budget budget);

}  // namespace sandglass
