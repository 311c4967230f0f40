#include <algorithm>

#include "model/basics/errors.hpp"
#include "scenarios/search/odds.hpp"
#include "scenarios/search/short_scenarios.hpp"
#include "scenarios/search/strategies/strategy.hpp"
#include "sim/simulator.hpp"

// Probabilistic concurrency testing: callers arrive together, each task has a random priority, and at a few
// random points the running one drops to the lowest.
namespace sandglass {
namespace {

class Pct final : public Strategy {
 public:
  Pct(const Campaign& campaign, uint64_t series, Simulator& simulator)
      : simulator_(simulator), rng_(mix(campaign.seed, series)), generator_(campaign, rng_) {}

  Scenario next(RunOptions& /*options*/) override {
    const bool is_first = runs_++ % odds.pct.runs_per_scenario == 0;
    if (is_first || !generator_.may_suspend()) base_ = generator_.draw_with_burst();
    if (!generator_.may_suspend()) return base_;
    Priorities priorities{rng_.choice_seed()};
    for (int64_t count = is_first ? 0 : rng_.between(1, odds.pct.most_change_points); count > 0; --count)
      priorities.change_points.push_back(rng_.between(1, std::max<int64_t>(contended_points_, 1)));
    try {
      simulator_.run(base_, {.record_points = true, .aftermath = false, .priorities = &priorities});
    } catch (const RunFailure&) {
      // The search meets it again, in a run that can be replayed.
    }
    contended_points_ = priorities.contended_points;
    // As steps, the order can be replayed, shrunk and told.
    Scenario scenario = base_;
    std::ranges::move(priorities.suspensions, std::back_inserter(scenario.steps));
    sort_steps(scenario);
    return scenario;
  }

 private:
  Simulator& simulator_;
  Rng rng_;
  ShortScenarios generator_;
  int runs_ = 0;
  Scenario base_;
  int64_t contended_points_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_pct(const Campaign& campaign, uint64_t series, Simulator& simulator) {
  return std::make_unique<Pct>(campaign, series, simulator);
}

}  // namespace sandglass
