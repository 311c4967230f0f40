#include <algorithm>

#include "scenarios/search/aim.hpp"
#include "scenarios/search/odds.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// Runs a short scenario, and then variations of it that each aim at one of its calls.
class Aimed final : public Strategy {
 public:
  Aimed(const Campaign& campaign, uint64_t series)
      : rng_(mix(campaign.seed, series)), generator_(campaign, rng_) {}

  Scenario next(RunOptions& options) override {
    if (runs_++ % odds.aimed.runs_per_scenario == 0) weighted_kinds_.clear();
    options.record_points = weighted_kinds_.empty();
    return weighted_kinds_.empty() ? generator_.draw() : aim(*base_, draw_point(), generator_);
  }

  void learn(const Ledger& ledger, bool is_spent) override {
    if (is_spent || !weighted_kinds_.empty()) return;
    base_.emplace(ledger);
    injection_points_ = injection_points_in(ledger);
    std::ranges::stable_sort(injection_points_, {}, &InjectionPoint::kind);
    for (size_t index = 0; index < injection_points_.size(); ++index) {
      if (index == 0 || injection_points_[index].kind != injection_points_[index - 1].kind)
        weighted_kinds_.insert(weighted_kinds_.end(), injection_points_[index].weight,
                               injection_points_[index].kind);
    }
  }

 private:
  /// A kind of call is as likely as its weight says, however often it comes.
  const InjectionPoint& draw_point() {
    const uint64_t kind = weighted_kinds_[rng_.index(weighted_kinds_.size())];
    const std::span alike{std::ranges::lower_bound(injection_points_, kind, {}, &InjectionPoint::kind),
                          std::ranges::upper_bound(injection_points_, kind, {}, &InjectionPoint::kind)};
    return alike[rng_.index(alike.size())];
  }

  Rng rng_;
  ShortScenarios generator_;
  int runs_ = 0;
  std::optional<RecordedRun> base_;
  std::vector<InjectionPoint> injection_points_;  ///< by kind
  std::vector<uint64_t> weighted_kinds_;
};

}  // namespace

std::unique_ptr<Strategy> make_aimed(const Campaign& campaign, uint64_t series, Simulator& /*simulator*/) {
  return std::make_unique<Aimed>(campaign, series);
}

}  // namespace sandglass
