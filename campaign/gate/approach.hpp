#pragma once

#include "campaign/gate/changes.hpp"
#include "scenarios/search/search.hpp"

// What stands between a search and the parts of a change that it has not come to.
namespace sandglass {

/// For each changed statement that has not run, the last ones before it that have. What happens there decides
/// whether it runs.
std::set<size_t> frontier_of(const Changes& changes, const std::set<size_t>& reached);

/// The times and counts that no run may have gone past, the likeliest first: how far a comparison in a
/// changed or `frontier` statement was from coming out the other way, and the numbers that only one side has.
std::vector<int64_t> thresholds_of(const Changes& changes, const PairedRuns& paired,
                                   const std::set<size_t>& reached);

/// One for each changed line of the head that compares something with a limit that no run has passed.
std::vector<std::string> notes_on_limits(const Changes& changes, const PairedRuns& paired);

/// Why a pass would say nothing, if the head has lost a check that runs came to on the base, and that none
/// made fire. Otherwise empty. `features` are those of all runs.
std::string doubt_over_lost_checks(const Changes& changes, const std::set<int>& features,
                                   const SandboxCode& code);

}  // namespace sandglass
