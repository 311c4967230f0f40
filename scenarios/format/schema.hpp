#pragma once

#include "scenarios/format/node.hpp"

namespace sandglass {

/// The JSON Schema of a scenario file, drawn from the same tables as its reader.
Json scenario_schema();

}  // namespace sandglass
