#include "model/basics/names.hpp"
#include "model/catalog/fault.hpp"
#include "scenarios/search/injection_points.hpp"
#include "scenarios/search/odds.hpp"
#include "scenarios/search/short_scenarios.hpp"
#include "scenarios/search/strategies/strategy.hpp"

// Delay injection: callers arrive together, and a few tasks are suspended for a moment at random points. Its
// name on the command line is `pct`, but it has no priorities, and so none of the guarantees of PCT.
namespace sandglass {
namespace {

class Delays final : public Strategy {
 public:
  Delays(const Campaign& campaign, uint64_t series)
      : rng_(mix(campaign.seed, series)), generator_(campaign, rng_) {}

  Scenario next(RunOptions& options) override {
    if (runs_++ % odds.delays.runs_per_scenario == 0 || points_.empty() || !generator_.may_suspend()) {
      options.record_points = true;
      return base_ = generator_.draw_with_burst();
    }
    Scenario scenario = base_;
    for (int64_t delays = rng_.between(1, odds.delays.most_delays); delays > 0; --delays) {
      Step delay = step_at_point(points_, rng_.index(points_.size()), gateways_);
      delay.action = Action::Suspend;
      delay.lasts = longest_stall;
      delay.within = 2min;
      scenario.steps.push_back(std::move(delay));
    }
    sort_steps(scenario);
    return scenario;
  }

  void learn(const Ledger& ledger, bool /*violated*/) override {
    if (ledger.trace.points.empty()) return;
    points_ = ledger.trace.points;
    points_.resize(ledger.trace.points_in_steps);
    gateways_ = ledger.trace.gateways;
  }

 private:
  Rng rng_;
  ShortScenarios generator_;
  int runs_ = 0;
  Scenario base_;
  std::vector<Point> points_;
  std::vector<std::string> gateways_;
};

}  // namespace

std::unique_ptr<Strategy> make_delays(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Delays>(campaign, series);
}

}  // namespace sandglass
