#pragma once

#include <optional>
#include <set>

#include "model/scenario/scenario.hpp"
#include "scenarios/generate/other_side.hpp"

namespace sandglass {

/// A statement of a changed function, before which a task can be suspended.
struct SwitchPoint {
  Place place;
  int weight = 0;  ///< how often the search tries that; zero where the change has no bearing on it
};

/// What the `steered` strategy knows of a change, and of the runs that have been made for it.
struct Steering {
  std::set<size_t> changed{};   ///< statements; a `Reach` of any other is only near a change
  std::set<size_t> frontier{};  ///< those that have run, and lead to a changed one that has not
  std::map<size_t, SwitchPoint> switch_points{};  ///< by statement
  int64_t runs = 0;
  std::map<int, int64_t> reached{};  ///< of those runs, how many had each feature
  std::vector<Scenario> leads{};     ///< to build on, the most promising first
  bool any_fault = false;            ///< a call that changed code makes may meet a fault of any profile
  bool any_caller = false;           ///< some scenarios are drawn from the widest profile
};

/// An endless, numbered series of runs. Run `n` is the same on any worker.
struct Campaign {
  enum class Kind : uint8_t {
    Generated,      ///< the profile draws scenarios; `base` gives the provider, and pins its config
    Searched,       ///< `base` under different choices; run 0 takes its own, or the default ones
    Neighbourhood,  ///< as `Searched`, with the times of its steps nudged too, within the profile's rules
  };

  Kind kind = Kind::Generated;
  Scenario base;
  uint64_t seed = 0;
  Profile profile = Profile::Standard;
  std::vector<std::string> only_faults{};      ///< empty: the profile's
  std::vector<std::string> only_invariants{};  ///< empty: all
  int gateways = 0;                            ///< zero: drawn
  bool caller_pinned = false;
  std::string strategy = "random";  ///< any other draws from the profile too, in series of runs
  /// If set, the search ends at the first violation that none of these accounts for: by the hash of
  /// a cause, the sets of faults, as bits, with which it is known to break.
  std::optional<std::map<uint64_t, std::vector<uint64_t>>> fail_fast_unless{};
  bool rolling = false;  ///< some gateways run the base's tree
  uint64_t costed_runs =
      0;  ///< the costs of so many runs are kept one by one, to pair them with another side's
  bool keeps_config = false;    ///< what the config does not set has its default, and is not drawn
  bool keeps_overlaps = false;  ///< in a neighbourhood, a conversation's callers may overlap as in `base`
  bool moves_far = false;       ///< in a neighbourhood, steps move by more than a timer's usual period
  std::optional<OtherSide> against{};
  Steering steering{};
};

/// The scenario of a run whose strategy is `random`.
Scenario scenario_for(const Campaign& campaign, uint64_t run);

/// The faults that a generated campaign draws from.
std::vector<Action> faults_of(const Campaign& campaign);

}  // namespace sandglass
