#pragma once

#include "campaign/gate/other_side.hpp"
#include "campaign/workers/pool.hpp"
#include "scenarios/search/search.hpp"

// Whether a race shows on one side more than on another, from runs around its counterexample on both.
namespace sandglass {

struct Trial {
  int64_t runs = 0;
  int64_t here = 0;  ///< of those, the ones that showed the race on the finding's own side
  int64_t there = 0;
  bool is_beyond_chance = false;  ///< `here` is the higher

  /// Such as "in 37 of 200 runs around it on the head, and in 0 on the base".
  std::string in_words(std::string_view own_side, std::string_view other_side) const;
};

struct TrialSides {
  WorkerPool& here;
  WorkerPool& there;
  OtherSide other;
  uint64_t seed;
  Profile profile;
};

/// One for each finding. Throws RunFailure if a run breaks down, since nothing can then be said of that side.
std::vector<Trial> try_on_both(const TrialSides& sides, const std::vector<const Finding*>& findings);

/// In how many of the search's runs the race showed, at the least.
int64_t runs_showing(const SearchResult& searched, const Site& race);

/// The chance that so many or more of the hits fall on one side, if two sides with equal runs are alike.
double chance_of_split(int64_t hits_here, int64_t hits_there);

Scenario counterexample_of(const Finding& finding);

}  // namespace sandglass
