#pragma once

#include "campaign/search/budget.hpp"
#include "campaign/workers/pool.hpp"
#include "scenarios/search/search.hpp"

// Scenarios that are likelier to break real code than drawn ones. Only its own runs of them count.
namespace sandglass {

/// Makes one run of each. The result has their violations and their pairs, and counts no runs.
SearchResult violations_in(WorkerPool& workers, const Campaign& campaign, std::vector<Scenario> scenarios);

bool can_scout(const WorkerPool& workers, const Campaign& campaign);

/// What the native provider gets beside a search of real code: several times its runs, or a part of its time.
Budget scouting_budget(Budget search);

/// Searches the native provider, and runs the simplest scenarios of each cause on `workers`. The result has
/// their violations, and counts no runs.
SearchResult scout(WorkerPool& workers, const Campaign& campaign, Budget budget);

/// The same for those scenarios of the library that lie within the campaign.
SearchResult try_library(WorkerPool& workers, const Campaign& campaign);

/// And for those of them that upstream has fixed, each judged by its own invariant. The native provider has
/// the fixes, so scouting cannot show that real code lacks one.
SearchResult try_fixed_races(WorkerPool& workers, const Campaign& campaign);

}  // namespace sandglass
