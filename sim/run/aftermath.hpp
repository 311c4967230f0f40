#pragma once

#include "sim/run/step_runner.hpp"

namespace sandglass {

/// What follows a scenario's last step, so that recovery and leaks can be judged: the faults stop,
/// each thread tries to run a command again, and the config's timeouts pass.
///
/// A follow-up can hide a leak by taking the sandbox back, and a quiet spell can hide a stuck cache by
/// clearing it, so a choice puts each thread's follow-up before or after the audit.
void run_aftermath(World& world, Gateways& gateways, const StepRunner& steps);

}  // namespace sandglass
