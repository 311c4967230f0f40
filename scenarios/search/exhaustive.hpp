#pragma once

#include <functional>

#include "scenarios/search/search.hpp"

// Every run of a scenario with up to so many departures from it. A departure happens where a task is about to
// make a call or take a lock: a fault strikes there, or the task waits until another's step has overtaken it.
namespace sandglass {

struct Exploration {
  Campaign campaign;  ///< its `only_faults` are those to place
  int bound = 1;
  bool skips_independent = true;  ///< false: brute force
};

struct Explored {
  SearchResult searched;
  uint64_t branches = 0;  ///< the first departures that there are
  bool complete = true;
};

/// Branch 0 is the scenario's own run. Branch `n` is all runs that begin with its `n`th departure.
/// It stops, incomplete, when `may_go_on` says no to the number of runs made.
Explored explore(Simulator& simulator, const Exploration& exploration, uint64_t branch,
                 const std::function<bool(uint64_t)>& may_go_on);

}  // namespace sandglass
