#pragma once

#include "campaign/workers/pool.hpp"
#include "model/results/result.hpp"
#include "scenarios/format/baseline.hpp"
#include "scenarios/generate/campaign.hpp"

// Two reasons for which a finding that a baseline does not list is still no regression.
namespace sandglass {

/// An entry that the first release wrote names no cause. It gets the one that its counterexample shows today.
void renew_old_entries(WorkerPool& workers, const Campaign& like, Baseline& baseline);

/// Where an entry's counterexample now shows the same race under other function names, the entry takes those.
void follow_renames(WorkerPool& workers, const Campaign& like, const Result& result, Baseline& baseline);

/// Marks as known each new finding that the baseline's commit has too, where its search had not yet met it.
void accept_what_was_there(WorkerPool& workers, WorkerPool& at_commit, const Campaign& like,
                           const Baseline& baseline, Result& result);

}  // namespace sandglass
