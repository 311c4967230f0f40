#pragma once

#include "model/scenario/scenario.hpp"

namespace sandglass {

class Simulator;

/// A run, and how close it comes to its scenario's log.
struct Match {
  Scenario scenario;
  int64_t score = INT64_MIN;
  int64_t in_order = 0;  ///< how many of the log's events it has, in each gateway's order
  bool exact = false;    ///< no run could come closer
  uint64_t runs = 0;     ///< that it took to find
  std::string doubt{};   ///< why it says nothing of the incident; or empty
};

/// Changes the steps of `from` bit by bit, for up to `runs` runs, and keeps each change that brings what
/// the provider logs closer to the scenario's log. Settings in `known` stay. Throws RunFailure.
Match match_log(Simulator& simulator, Scenario from, const Config& known, uint64_t seed, uint64_t runs);

}  // namespace sandglass
