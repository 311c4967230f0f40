#include <algorithm>
#include <unordered_map>

#include "scenarios/strategies/aim.hpp"
#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr size_t most_steps_kept = 20;
/// The aftermath is half of a short run's cost, and most races are over before it.
constexpr int64_t percent_with_aftermath = 20;

/// Keeps each run that makes a new kind of call, or one in a new state of its sandbox, and aims at those
/// calls.
class Guided final : public Strategy {
 public:
  Guided(const Campaign& campaign, uint64_t series)
      : dice_(mix(campaign.seed, series)), sketcher_(campaign, dice_) {}

  Scenario next(RunOptions& options) override {
    options.record_points = true;
    if (kinds_.empty()) return sketcher_.sketch();
    options.aftermath = dice_.percent(percent_with_aftermath);
    const Target& target = next_target(next_kind());
    return aim(*target.played, target.opening, sketcher_);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (violated || ledger.scenario.steps.size() > most_steps_kept + ledger.trace.gateways.size()) return;
    std::shared_ptr<const Played> played;
    for (const Opening& opening : openings_in(ledger)) {
      const auto [place, is_new] = places_.try_emplace(opening.kind, kinds_.size());
      if (is_new) kinds_.push_back({.weight = opening.weight});
      Kind& kind = kinds_[place->second];
      const uint64_t state = uint64_t{1} << opening.state;
      if ((kind.states & state) != 0) continue;
      kind.states |= state;
      if (!played) played = std::make_shared<Played>(ledger);
      kind.targets.push_back({played, opening});
    }
  }

 private:
  struct Target {
    std::shared_ptr<const Played> played;
    Opening opening;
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
    int64_t left = dice_.between(0, total - 1);
    for (Kind& kind : kinds_) {
      left -= kind.share();
      if (left < 0) return kind;
    }
    return kinds_.back();
  }

  Target& next_target(Kind& kind) {
    Target& first = kind.targets[dice_.index(kind.targets.size())];
    Target& second = kind.targets[dice_.index(kind.targets.size())];
    Target& target = second.tries < first.tries ? second : first;
    ++kind.tries;
    ++target.tries;
    return target;
  }

  Dice dice_;
  Sketcher sketcher_;
  std::vector<Kind> kinds_;
  std::unordered_map<uint64_t, size_t> places_;  ///< in `kinds_`
};

}  // namespace

std::unique_ptr<Strategy> make_guided(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Guided>(campaign, series);
}

}  // namespace sandglass
