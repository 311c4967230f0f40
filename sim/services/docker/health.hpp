#pragma once

#include "sim/services/docker/journal.hpp"

namespace sandglass {

/// Call it after each start, pause, unpause and exit. A container is checked for as long as it then runs.
void update_health_checks(Container& container, RunContext& run, Journal& journal);

}  // namespace sandglass
