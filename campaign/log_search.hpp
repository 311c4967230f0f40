#pragma once

#include "campaign/parallel_search.hpp"
#include "scenarios/logs/matcher.hpp"

namespace sandglass {

/// What the lines mean that the workers' code logs. Throws RunFailure.
std::vector<LogMessage> learn_messages(WorkerPool& workers, const Campaign& campaign);

/// The run that comes closest to the log of the campaign's scenario. Throws RunFailure.
Match search_for_log(WorkerPool& workers, const Campaign& campaign, Budget budget);

}  // namespace sandglass
