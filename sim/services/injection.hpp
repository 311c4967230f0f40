#pragma once

#include "model/catalog/fault.hpp"
#include "sim/run/gateways.hpp"

// What the rows of faults are written with.
namespace sandglass {

/// One fault step as it happens.
struct Injection {
  World& world;
  Gateways& gateways;
  StepId id;
  const Step& step = world.run.scenario.steps[id.index()];
  GatewayId gateway = world.run.gateway_of(id);

  /// Records that the fault had an effect. Call it only if there was something for it to hit.
  void struck() const;
};

/// For a fault that waits for a call. The fake asks `ArmedFaults::strike` where it would take effect.
void arm_fault(const Injection& injection);

void draw_nothing(FaultDraw& draw);
void draw_up_to_two_minutes(FaultDraw& draw);

/// The fault's name and summary, and how long it lasts.
FaultText tell_summary(const Step& step, const BackendInfo& backend);
/// " for 10s, for A only", leaving out what the step does not say.
std::string extent_of(const Step& step);

}  // namespace sandglass
