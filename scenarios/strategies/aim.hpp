#pragma once

#include "scenarios/strategies/openings.hpp"
#include "scenarios/strategies/sketch.hpp"

namespace sandglass {

/// Adds one experiment to a scenario that has run: up to two faults at one of its openings, and one or two
/// callers that arrive while that opening, or a fault, lasts. It knows no particular race.
Scenario aim(Scenario scenario, const std::vector<Opening>& openings, Sketcher& sketcher);

}  // namespace sandglass
