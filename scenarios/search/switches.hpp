#pragma once

#include "scenarios/search/corpus.hpp"
#include "scenarios/search/short_scenarios.hpp"

// Switches between two statements of changed code, where it takes no lock and makes no call.
namespace sandglass {

/// One for each time that a task has come to a switch point. `calls` are the run's injection points.
std::vector<InjectionPoint> switch_points_in(const Ledger& ledger, const std::vector<InjectionPoint>& calls,
                                             const Steering& steering);

/// The target's task stands still before its statement, while a caller or a timer acts.
Scenario switch_threads(const Corpus::Target& target, const Steering& steering, ShortScenarios& generator);

/// A caller like the target's comes for the sandbox of `stop`, which may be of another run. It stands still
/// before its statement while that stop is decided. Nothing if the target is a timer's.
std::optional<Scenario> switch_across_stop(const Corpus::Target& target, const Corpus::Target& stop,
                                           const Steering& steering, ShortScenarios& generator);

/// The scenario with one of its switches moved, to each place that `trace`, a run of it, came to instead; and
/// with the whole gateway standing still there.
std::vector<Scenario> with_other_switches(const Scenario& scenario, const Trace& trace,
                                          const Steering& steering);

}  // namespace sandglass
