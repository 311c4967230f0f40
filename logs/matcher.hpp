#pragma once

#include "logs/cues.hpp"

namespace sandglass {

class Simulator;

/// What may have led to a scenario's log.
struct Guess {
  Scenario scenario;
  std::vector<Cue> cues{};
};

/// A run, and how close it comes to its scenario's log.
struct Match {
  Guess guess;
  int64_t score = INT64_MIN;
  int64_t in_order = 0;         ///< how many of the log's events it has, in each gateway's order
  bool exact = false;           ///< no run could come closer
  uint64_t runs = 0;            ///< that it took to find
  std::string doubt{};          ///< why it says nothing of the incident; or empty
  std::string possible_harm{};  ///< why it does not clear the log even if it holds; or empty
  Scenario pinned{};            ///< the same run, with no log or cues
};

/// Changes the steps of `from` bit by bit, for up to `runs` runs, and keeps each change that brings what
/// the provider logs closer to the scenario's log. Settings in `known` stay. Throws RunFailure.
Match match_log(Simulator& simulator, Guess from, const Config& known, uint64_t seed, uint64_t runs);

}  // namespace sandglass
