#pragma once

#include "campaign/budget.hpp"
#include "campaign/workers/pool.hpp"
#include "scenarios/search/search.hpp"

// Scenarios that are likelier to break real code than drawn ones. Only its own runs of them count.
namespace sandglass {

/// Searches the native model several times as long as `budget` lets the real code be searched, and runs the
/// simplest scenarios of each cause on `workers`. The result has their violations, and counts no runs.
SearchResult scout(WorkerPool& workers, const Campaign& campaign, Budget budget);

/// The same for those scenarios of the library that lie within the campaign.
SearchResult try_library(WorkerPool& workers, const Campaign& campaign);

}  // namespace sandglass
