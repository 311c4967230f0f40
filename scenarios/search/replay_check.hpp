#pragma once

#include "sim/simulator.hpp"

namespace sandglass {

/// Makes the run twice. Throws RunFailure, naming the first event that differs, if the two are not the same.
void check_replays(Simulator& simulator, const Scenario& scenario, bool with_aftermath);

}  // namespace sandglass
