#pragma once

#include <vector>

#include "model/scenario/scenario.hpp"
#include "sim/run/recorder.hpp"

namespace sandglass {

/// Faults that wait: for the next call of some kind, or for every such call during a while.
class ArmedFaults {
 public:
  ArmedFaults(Kernel& kernel, Recorder& recorder) : kernel_(kernel), recorder_(recorder) {}

  /// A step with `for` lasts that long; any other strikes once.
  void arm(const Step& step, StepId id, GatewayId gateway);

  /// The fault of this kind that hits the running task's call, if any.
  const Step* strike(Action action, std::string_view thread = {}, std::string_view service = {}) {
    return kinds_.contains(action) ? strike_armed(action, thread, service) : nullptr;
  }

  /// Whether one of this kind is waiting, for a fake that knows only afterwards whether it has hit.
  bool is_armed(Action action) const;

  /// When the last timed fault ends.
  Time last_end() const { return last_end_; }
  void clear();

 private:
  struct Armed {
    const Step* step;
    StepId id;
    GatewayId gateway;
    Time until;
    bool struck = false;
  };

  const Step* strike_armed(Action action, std::string_view thread, std::string_view service);

  Kernel& kernel_;
  Recorder& recorder_;
  std::vector<Armed> armed_;
  EnumSet<Action> kinds_;
  Time last_end_{};
};

}  // namespace sandglass
