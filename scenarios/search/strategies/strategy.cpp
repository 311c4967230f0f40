#include "scenarios/search/strategies/strategy.hpp"

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

constexpr auto strategy_table = std::to_array<StrategyInfo>({
    {"mix", "mostly guided, with some runs of pct and some of random", 128, make_mix},
    {"random", "an hour of work and faults at random times", 1, make_random},
    {"pct",
     "a few callers arrive together; tasks have random priorities, which drop at one or two random points",
     32, make_pct},
    {"aimed", "a few turns; each run adds faults and callers around one of their calls", 32, make_aimed},
    {"guided", "as aimed, but it goes on from the runs that reach new lease and sandbox states", 128,
     make_guided},
    {"steered", "as guided, but toward the statements that a change touches; `diff` uses it", 64,
     make_steered},
});

}  // namespace

std::span<const StrategyInfo> strategies() {
  return strategy_table;
}

const StrategyInfo& strategy_of(const Campaign& campaign) {
  return find_named(strategy_table, "strategy", campaign.strategy);
}

}  // namespace sandglass
