#pragma once

#include "scenarios/search/injection_points.hpp"
#include "scenarios/search/short_scenarios.hpp"

namespace sandglass {

/// Adds steps around one call, the target, of a scenario that has run. Callers and faults come just before or
/// after it; or its task is suspended while a caller arrives; or a caller is suspended while it goes by.
/// It knows no particular race.
Scenario aim(const RecordedRun& recorded, const InjectionPoint& target, ShortScenarios& generator);

}  // namespace sandglass
