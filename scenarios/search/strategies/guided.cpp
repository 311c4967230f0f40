#include <algorithm>

#include "scenarios/search/aim.hpp"
#include "scenarios/search/corpus.hpp"
#include "scenarios/search/experiments.hpp"
#include "scenarios/search/odds.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// Keeps each run that makes a new kind of call, one in a new state of its sandbox, or two tasks' calls on
/// one sandbox in a new order, and aims at those calls.
class Guided final : public Strategy {
 public:
  Guided(const Campaign& campaign, uint64_t series)
      : rng_(mix(campaign.seed, series)), generator_(campaign, rng_) {}

  Scenario next(RunOptions& options) override {
    options.record_points = true;
    if (corpus_.empty()) return generator_.draw();
    if (rng_.happens(odds.guided.new_scenario))
      return rng_.happens(odds.guided.with_long_turn) ? generator_.draw_with_long_turn() : generator_.draw();
    options.aftermath = rng_.happens(odds.guided.with_aftermath);
    const Corpus::Target& target =
        (!orders_.empty() && rng_.happens(odds.guided.at_order) ? orders_ : corpus_).next(rng_);
    if (rng_.happens(odds.guided.failing_call)) {
      if (auto failing = fail_call(target, generator_)) {
        options.aftermath = true;
        return *std::move(failing);
      }
    }
    return aim(*target.recorded, target.point, generator_);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (violated || ledger.scenario.steps.size() > odds.guided.most_steps + ledger.trace.gateways.size())
      return;
    std::shared_ptr<const RecordedRun> recorded;
    const auto record = [&] {
      return recorded ? recorded : recorded = std::make_shared<RecordedRun>(ledger);
    };
    for (InjectionPoint point : injection_points_in(ledger)) {
      corpus_.add(point, record);
      point.kind = point.order;
      if (point.order != 0) orders_.add(point, record);
    }
  }

 private:
  Rng rng_;
  ShortScenarios generator_;
  Corpus corpus_;
  Corpus orders_;
};

}  // namespace

std::unique_ptr<Strategy> make_guided(const Campaign& campaign, uint64_t series, Simulator& /*simulator*/) {
  return std::make_unique<Guided>(campaign, series);
}

}  // namespace sandglass
