#pragma once

#include "campaign/workers/pool.hpp"
#include "model/results/result.hpp"
#include "scenarios/format/baseline.hpp"
#include "scenarios/generate/campaign.hpp"

// An entry stands for what its counterexample shows in today's code, and not for the names that it was stored
// with.
namespace sandglass {

/// An entry that the first release wrote names no cause. It gets the one that its counterexample shows.
void renew_old_entries(WorkerPool& workers, const Campaign& like, Baseline& baseline);

/// Where an entry's counterexample shows the same race under other function names, the entry takes those.
void follow_renames(WorkerPool& workers, const Campaign& like, const Result& result, Baseline& baseline);

}  // namespace sandglass
