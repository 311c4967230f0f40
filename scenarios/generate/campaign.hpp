#pragma once

#include <optional>

#include "model/scenario/scenario.hpp"

namespace sandglass {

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
  bool keeps_config = false;         ///< what the config does not set has its default, and is not drawn
  std::vector<std::string> focus{};  ///< functions whose calls a strategy aims at more often
};

/// The scenario of a run whose strategy is `random`.
Scenario scenario_for(const Campaign& campaign, uint64_t run);

/// The faults that a generated campaign draws from.
std::vector<Action> faults_of(const Campaign& campaign);

}  // namespace sandglass
