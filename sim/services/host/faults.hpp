#pragma once

#include <array>

#include "model/catalog/fault.hpp"

namespace sandglass {

/// The faults of a gateway's own process.
extern const std::array<Fault, 6> host_faults;

}  // namespace sandglass
