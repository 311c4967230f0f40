#include "sim/services/injection.hpp"

#include <fmt/core.h>

namespace sandglass {

void Injection::struck() const {
  Recorder& recorder = world.run.recorder;
  Event origin = recorder.origin(WithStack::No);
  origin.gateway = gateway;
  recorder.record_as(origin, event::FaultStruck{step.action, id});
}

void arm_fault(const Injection& injection) {
  injection.world.run.armed.arm(injection.step, injection.id, injection.gateway);
}

void draw_nothing(FaultDraw& /*draw*/) {}

void draw_up_to_two_minutes(FaultDraw& draw) {
  draw.step.lasts = draw.rng.spread(1s, 2min);
}

FaultText tell_summary(const Step& step, const BackendInfo& /*backend*/) {
  const ActionInfo& fault = info(step.action);
  return {FaultText::Lane::Backend, fmt::format("{}: {}{}", fault.name, fault.summary, extent_of(step))};
}

std::string extent_of(const Step& step) {
  if (!step.lasts) return "";
  return " for " + format_duration(*step.lasts) +
         (step.on.empty() ? "" : fmt::format(", for {} only", step.on));
}

}  // namespace sandglass
