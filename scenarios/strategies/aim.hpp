#pragma once

#include "scenarios/strategies/openings.hpp"
#include "scenarios/strategies/sketch.hpp"

namespace sandglass {

/// Adds one experiment to a scenario that has run: callers and faults come just before or after the opening;
/// or its task is held back while a caller arrives; or a caller is held back while it goes by.
/// It knows no particular race.
Scenario aim(const Played& played, const Opening& opening, Sketcher& sketcher);

}  // namespace sandglass
