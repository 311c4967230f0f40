#pragma once

#include "scenarios/search/corpus.hpp"
#include "scenarios/search/short_scenarios.hpp"

// Variations of a run for one of its points, beside `aim`. Each gives nothing if it does not apply.
namespace sandglass {

/// The call fails, so that its handler runs.
std::optional<Scenario> fail_call(const Corpus::Target& target, ShortScenarios& generator);

/// A caller like the target's comes to that point just as a timer or another caller acts, and lets it go
/// first.
std::optional<Scenario> meet_another(const Corpus::Target& target, ShortScenarios& generator);

/// The target is a stop. Its task stands still on the way there, while callers come for that sandbox and
/// stay.
Scenario contest_stop(const Corpus::Target& target, ShortScenarios& generator);

/// Life goes on after the point, since the harm of a wrong state may come minutes later.
std::optional<Scenario> go_on(const Corpus::Target& target, ShortScenarios& generator);

}  // namespace sandglass
