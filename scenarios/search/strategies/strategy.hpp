#pragma once

#include <memory>

#include "model/basics/rng.hpp"
#include "model/ledger.hpp"
#include "scenarios/generate/campaign.hpp"
#include "sim/run_options.hpp"

namespace sandglass {

class Simulator;

/// Makes the scenarios of one series of runs. It may learn from each run, and a series starts afresh, so
/// any worker or machine makes a series alike.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// With its choices fixed. It may ask for more of the run to be recorded.
  virtual Scenario next(RunOptions& options) = 0;
  /// Shown the run of the scenario that `next` has just made. It is spent if its faults have broken
  /// something, so that what is built on it would mostly find that again.
  virtual void learn(const Ledger& /*ledger*/, bool /*is_spent*/) {}
  /// Shown its twin on the other side, and when the two parted. Returns a hash of where that was.
  virtual uint64_t learn_from_other_side(const Ledger& /*twin*/, const Scenario& /*own*/,
                                         std::optional<Time> /*parted*/) {
    return 0;
  }
};

using MakeStrategy = std::unique_ptr<Strategy>(const Campaign& campaign, uint64_t series,
                                               Simulator& simulator);

struct StrategyInfo {
  std::string_view name;
  std::string_view summary;
  uint64_t series_length;
  MakeStrategy* make;
};

inline constexpr std::string_view default_strategy = "mix";

std::span<const StrategyInfo> strategies();
const StrategyInfo& strategy_of(const Campaign& campaign);

// One file each.
MakeStrategy make_random;
MakeStrategy make_pct;
MakeStrategy make_aimed;
MakeStrategy make_guided;
MakeStrategy make_mix;
MakeStrategy make_steered;

}  // namespace sandglass
