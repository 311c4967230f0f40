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
      : rng_(mix(campaign.seed, series)),
        generator_(campaign, rng_),
        is_adapter_(campaign.base.provider->has(Trait::Adapter)) {}

  Scenario next(RunOptions& options) override {
    options.record_points = true;
    if (++runs_ == odds.short_scenario.run_with_a_crowd) {
      if (auto crowd = generator_.draw_crowd()) return *std::move(crowd);
    }
    if (corpus_.empty()) return generator_.draw();
    if (rng_.happens(odds.guided.new_scenario))
      return rng_.happens(odds.guided.with_long_turn) ? generator_.draw_with_long_turn() : generator_.draw();
    options.aftermath = rng_.happens(odds.guided.with_aftermath);
    if (!stops_.empty() && rng_.happens(odds.guided.at_stop))
      return contest_stop(stops_.next(rng_), generator_);
    const Corpus::Target& target =
        (!orders_.empty() && rng_.happens(odds.guided.at_order) ? orders_ : corpus_).next(rng_);
    if (rng_.happens(odds.guided.failing_call)) {
      if (auto failing = fail_call(target, generator_)) {
        options.aftermath = true;
        return *std::move(failing);
      }
    }
    if (rng_.happens(odds.guided.dying)) {
      if (auto late = come_back_to_the_dead(target, generator_)) return *std::move(late);
    }
    return aim(*target.recorded, target.point, generator_);
  }

  void learn(const Ledger& ledger, bool is_spent) override {
    if (is_spent || length_of(ledger.scenario) > odds.guided.most_steps + ledger.trace.gateways.size())
      return;
    std::shared_ptr<const RecordedRun> recorded;
    const auto record = [&] {
      return recorded ? recorded : recorded = std::make_shared<RecordedRun>(ledger);
    };
    for (InjectionPoint point : injection_points_in(ledger)) {
      corpus_.add(point, record);
      if (point.is_stop() && is_adapter_ && generator_.may_suspend()) stops_.add(point, record);
      point.kind = point.order;
      if (point.order != 0) orders_.add(point, record);
    }
  }

 private:
  Rng rng_;
  ShortScenarios generator_;
  /// An adapter's search has no native provider to scout with, and too few runs to meet a stop's race by
  /// chance.
  bool is_adapter_;
  size_t runs_ = 0;
  Corpus corpus_;
  Corpus stops_;
  Corpus orders_;
};

}  // namespace

std::unique_ptr<Strategy> make_guided(const Campaign& campaign, uint64_t series, Simulator& /*simulator*/) {
  return std::make_unique<Guided>(campaign, series);
}

}  // namespace sandglass
