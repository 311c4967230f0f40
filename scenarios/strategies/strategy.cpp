#include "scenarios/strategies/strategy.hpp"

#include "model/names.hpp"

namespace sandglass {
namespace {

constexpr auto strategy_table = std::to_array<StrategyInfo>({
    {"mix", "mostly guided, with some runs of pct and some random hours", 128, make_mix},
    {"random", "an hour of work and faults at random times", 1, make_random},
    {"pct", "a few callers that arrive together, and one to three tasks held back at random points", 32,
     make_pct},
    {"aimed", "a few turns; each run adds faults and callers around one of their calls", 32, make_aimed},
    {"guided", "as aimed, but it goes on from the runs that reach new lease and sandbox states", 128,
     make_guided},
});

}  // namespace

std::span<const StrategyInfo> strategies() {
  return strategy_table;
}

const StrategyInfo& strategy_of(const Campaign& campaign) {
  return find_named(strategy_table, "strategy", campaign.strategy);
}

}  // namespace sandglass
