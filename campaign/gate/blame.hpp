#pragma once

#include "scenarios/search/pairing.hpp"

namespace sandglass {

/// Spectrum-based fault localisation: the runs around a counterexample are a test suite, and a changed
/// statement is suspect as far as running it foretells the harm.
class Spectrum {
 public:
  /// What either side reached in one run; of a failing one, up to its harm.
  void add(const SideOfRun& ours, const SideOfRun& theirs, std::optional<Time> failed_at);

  /// Of the changed statements that the counterexample runs. Among equals, it is the last before the sides
  /// part.
  std::optional<size_t> most_suspect(const std::set<size_t>& changed, const SideOfRun& ours,
                                     const SideOfRun& theirs, Time failed_at) const;

 private:
  struct Runs {
    int64_t failing = 0;
    int64_t passing = 0;
  };

  double suspicion_of(int feature) const;

  std::map<int, Runs> by_feature_;
  int64_t failing_ = 0;
};

}  // namespace sandglass
