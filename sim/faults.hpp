#pragma once

#include "sim/gateways.hpp"

namespace sandglass {

/// Makes a fault step happen, or arms it. A crash or shutdown blocks until its restart.
void inject_fault(World& world, Gateways& gateways, StepId id);

}  // namespace sandglass
