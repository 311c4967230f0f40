#pragma once

#include <optional>

#include "model/results/finding.hpp"
#include "model/scenario/scenario.hpp"

// A run made ready to be played live: its threads switch only at calls, and it is as short as can be.
namespace sandglass {

class Simulator;

struct Rehearsal {
  Scenario scenario;
  std::optional<Site> site{};  ///< of the violation to look for; none if the run holds
  Time until{};                ///< when there is no more to see
  bool with_aftermath = false;
  std::string obstacle{};    ///< why it cannot be played live; or empty
  std::string never_came{};  ///< a step whose trigger did not fire; or empty
};

/// Of the run's violations it takes the one that the scenario's title names, or else the gravest.
Rehearsal rehearse(Simulator& simulator, const Scenario& scenario);

}  // namespace sandglass
