#include <algorithm>
#include <unordered_map>

#include "scenarios/search/aim.hpp"
#include "scenarios/search/odds.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// Keeps each run that makes a new kind of call, or one in a new state of its sandbox, and aims at those
/// calls.
class Guided final : public Strategy {
 public:
  Guided(const Campaign& campaign, uint64_t series)
      : rng_(mix(campaign.seed, series)), generator_(campaign, rng_) {}

  Scenario next(RunOptions& options) override {
    options.record_points = true;
    if (kinds_.empty()) return generator_.draw();
    if (rng_.happens(odds.guided.new_scenario))
      return rng_.happens(odds.guided.with_long_turn) ? generator_.draw_with_long_turn() : generator_.draw();
    options.aftermath = rng_.happens(odds.guided.with_aftermath);
    const Target& target = next_target(next_kind());
    return aim(*target.recorded, target.point, generator_);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (violated || ledger.scenario.steps.size() > odds.guided.most_steps + ledger.trace.gateways.size())
      return;
    std::shared_ptr<const RecordedRun> recorded;
    for (const InjectionPoint& point : injection_points_in(ledger)) {
      const auto [place, is_new] = places_.try_emplace(point.kind, kinds_.size());
      if (is_new) kinds_.push_back({.weight = point.weight});
      Kind& kind = kinds_[place->second];
      const uint64_t state = uint64_t{1} << point.state;
      if ((kind.states & state) != 0) continue;
      kind.states |= state;
      if (!recorded) recorded = std::make_shared<RecordedRun>(ledger);
      kind.targets.push_back({recorded, point});
    }
  }

 private:
  struct Target {
    std::shared_ptr<const RecordedRun> recorded;
    InjectionPoint point;
    int tries = 0;
  };

  struct Kind {
    int weight;
    std::vector<Target> targets{};  ///< one for each of its states
    uint64_t states = 0;
    int tries = 0;

    /// It falls with each try, so a kind that has just turned up is tried soon.
    int64_t share() const { return 1000 * weight / (2 + tries); }
  };

  Kind& next_kind() {
    int64_t total = 0;
    for (const Kind& kind : kinds_) total += kind.share();
    int64_t left = rng_.between(0, total - 1);
    for (Kind& kind : kinds_) {
      left -= kind.share();
      if (left < 0) return kind;
    }
    return kinds_.back();
  }

  Target& next_target(Kind& kind) {
    Target& first = kind.targets[rng_.index(kind.targets.size())];
    Target& second = kind.targets[rng_.index(kind.targets.size())];
    Target& target = second.tries < first.tries ? second : first;
    ++kind.tries;
    ++target.tries;
    return target;
  }

  Rng rng_;
  ShortScenarios generator_;
  std::vector<Kind> kinds_;
  std::unordered_map<uint64_t, size_t> places_;  ///< in `kinds_`
};

}  // namespace

std::unique_ptr<Strategy> make_guided(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Guided>(campaign, series);
}

}  // namespace sandglass
