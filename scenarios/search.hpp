#pragma once

#include <map>

#include "model/finding.hpp"
#include "model/stats.hpp"
#include "scenarios/campaign.hpp"

namespace sandglass {

class Simulator;

/// The runs that broke an invariant at one site, after the same kinds of fault had struck.
struct Sightings {
  /// Lower is simpler to shrink.
  struct Example {
    int64_t size;
    uint64_t run;

    auto operator<=>(const Example&) const = default;
  };
  static constexpr size_t examples_kept = 3;

  void add(const Sightings& other);

  int64_t count = 0;
  std::vector<Example> examples;  ///< the simplest, in order
};

/// What some runs of a campaign showed. Adding is commutative.
struct Survey {
  struct Breakdown {
    uint64_t run;
    std::string message;
  };

  void add(const Survey& other);

  Stats stats;
  std::map<Site, std::map<FaultNames, Sightings>> sightings;
  std::set<std::string> expected_errors_seen;
  int64_t whole_runs = 0;              ///< in which every step got the moment that it waited for
  std::map<int, int64_t> never_came;   ///< by step, the runs in which it did not
  std::optional<Breakdown> breakdown;  ///< the first run that could not be finished
};

/// Makes `count` runs from number `first`, and stops early at one that breaks down.
Survey search(Simulator& simulator, const Campaign& campaign, uint64_t first, uint64_t count);

}  // namespace sandglass
