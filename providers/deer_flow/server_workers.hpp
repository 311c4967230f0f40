#pragma once

#include "providers/deer_flow/compose_variables.hpp"

namespace sandglass::deer_flow {

/// How many workers that command starts, as it is written there or in the environment. Nothing if that is
/// up to a script, a config file or the image.
std::optional<std::string> workers_started_by(const std::string& command, const Variables& environment,
                                              bool knows_environment);

}  // namespace sandglass::deer_flow
