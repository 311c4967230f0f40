#include "model/names.hpp"
#include "scenarios/strategies/openings.hpp"
#include "scenarios/strategies/sketch.hpp"
#include "scenarios/strategies/strategy.hpp"

// Probabilistic concurrency testing (Burckhardt and others, 2010), on a clock. A task's priority is how early
// it arrives, and at a change point it drops below all others: it stands still while they run.
namespace sandglass {
namespace {

constexpr int runs_of_a_sketch = 8;

class Pct final : public Strategy {
 public:
  Pct(const Campaign& campaign, uint64_t series)
      : dice_(mix(campaign.seed, series)), sketcher_(campaign, dice_) {}

  Scenario next(RunOptions& options) override {
    if (runs_++ % runs_of_a_sketch == 0 || points_.empty() || !sketcher_.may_suspend()) {
      options.record_points = true;
      return sketch_ = sketcher_.crowd();
    }
    Scenario scenario = sketch_;
    for (int64_t changes = dice_.between(1, 3); changes > 0; --changes) {
      Step change = step_at_point(points_, dice_.index(points_.size()), gateways_);
      change.action = Action::Suspend;
      change.lasts = longest_stall;
      change.within = 2min;
      scenario.steps.push_back(std::move(change));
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
  Dice dice_;
  Sketcher sketcher_;
  int runs_ = 0;
  Scenario sketch_;
  std::vector<Point> points_;
  std::vector<std::string> gateways_;
};

}  // namespace

std::unique_ptr<Strategy> make_pct(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Pct>(campaign, series);
}

}  // namespace sandglass
