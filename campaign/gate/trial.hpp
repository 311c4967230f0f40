#pragma once

#include "scenarios/search/search.hpp"

// Whether a harm that only one side did in a run is that side's own, or the other side does it about as often
// in the runs around that one.
namespace sandglass {

struct TrialJob {
  Site site{};
  Scenario example{};
  Campaign like;  ///< it has the other side, the pinned settings, the profile and the changed statements
  bool may_have_moved =
      false;  ///< the search has not shown that this side alone does the harm far more often
  bool shrinks = true;
  std::set<size_t>
      known_mistakes{};  ///< statements; an example that is blamed on one needs no more than a look
};

struct Trial {
  bool is_own = false;
  Scenario example;  ///< shrunk
  int64_t runs = 0;
  int64_t here = 0;  ///< of those, the ones that did the harm on this side
  int64_t there = 0;
  std::optional<size_t> blamed{};  ///< the changed statement whose running best foretells the harm
  std::map<Site, std::string>
      kin_there{};           ///< the other side's sites of the same cause, each with a scenario
  bool is_simplest = false;  ///< more shrinking would be lost on `example`
};

/// `native` is as for `simplest_example`. Throws RunFailure if a run breaks down on this side alone.
Trial try_on_both(Simulator& simulator, Simulator* native, const TrialJob& job);

/// The chance that so many or more of the hits fall on one side, if two sides with equal runs are alike.
double chance_of_split(int64_t hits_here, int64_t hits_there);

}  // namespace sandglass
