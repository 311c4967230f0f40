#include "sim/run/armed_faults.hpp"

#include <algorithm>

namespace sandglass {

void ArmedFaults::arm(const Step& step, StepId id, GatewayId gateway) {
  const Time until = kernel_.now() + step.lasts.value_or(forever);
  if (step.lasts) last_end_ = std::max(last_end_, until);
  armed_.push_back({&step, id, gateway, until});
  kinds_.insert(step.action);
}

void ArmedFaults::clear() {
  armed_.clear();
  kinds_ = {};
}

bool ArmedFaults::is_armed(Action action) const {
  return std::ranges::any_of(armed_, [&](const Armed& armed) {
    return armed.step->action == action && armed.until > kernel_.now();
  });
}

const Step* ArmedFaults::strike_armed(Action action, std::string_view thread, std::string_view service) {
  const auto matches = [](const std::string& wanted, std::string_view actual) {
    return wanted.empty() || wanted == actual;
  };
  const Time now = kernel_.now();
  bool any_left = false;
  for (Armed& armed : armed_) {
    const Step& step = *armed.step;
    if (step.action != action || armed.until <= now) continue;
    any_left = true;
    if (armed.gateway && armed.gateway != kernel_.context().gateway) continue;
    if (!matches(step.thread, thread) || !matches(step.service, service)) continue;
    if (!step.lasts) armed.until = now;
    if (!armed.struck) recorder_.record(event::FaultStruck{action, armed.id});
    armed.struck = true;
    if (action != Action::Stall) recorder_.record_aside(event::FaultHit{armed.id, recorder_.text(thread)});
    return &step;
  }
  if (!any_left) {
    std::erase_if(armed_, [&](const Armed& armed) { return armed.until <= now; });
    kinds_.erase(action);
  }
  return nullptr;
}

}  // namespace sandglass
