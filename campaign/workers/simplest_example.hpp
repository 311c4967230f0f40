#pragma once

#include "campaign/workers/jobs.hpp"

namespace sandglass {

/// The simplest scenario that shrinking makes of the job's examples; nothing if the first does not reproduce.
/// `native` runs the native providers, where `simulator` runs real code.
std::optional<Scenario> simplest_example(Simulator& simulator, Simulator* native, const ExplainJob& job);

}  // namespace sandglass
