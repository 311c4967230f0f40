#pragma once

#include "model/ledger.hpp"

// The moments of a finished run at which a further step could be aimed.
namespace sandglass {

struct Opening {
  Time at;
  Moment moment;
  GatewayId gateway;
  ThreadId thread;
  Duration lasts{};       ///< until the start, stop or hold that it begins has ended
  bool takeover = false;  ///< a lease passes from one gateway to another
};

struct Played {
  Scenario scenario;
  std::vector<Opening> openings;
};

/// In order of time, up to the first follow-up.
std::vector<Opening> openings_in(const Ledger& ledger);

/// The run's scenario without the steps whose moment never came.
Scenario without_missed_steps(const Ledger& ledger);

/// A step, with no action yet, that waits for exactly this point of a run that has recorded them.
Step step_at_point(const std::vector<Point>& points, size_t index, const std::vector<std::string>& gateways);

}  // namespace sandglass
