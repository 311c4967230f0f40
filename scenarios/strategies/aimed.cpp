#include "scenarios/strategies/aim.hpp"
#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr int runs_of_a_sketch = 16;

/// Each run adds an experiment to an earlier one of the same sketch that broke nothing.
class Aimed final : public Strategy {
 public:
  Aimed(const Campaign& campaign, uint64_t series)
      : dice_(mix(campaign.seed, series)), sketcher_(campaign, dice_) {}

  Scenario next(RunOptions& /*options*/) override {
    if (runs_++ % runs_of_a_sketch == 0) parents_.clear();
    if (parents_.empty()) return sketcher_.sketch();
    // Earlier ones have fewer experiments, and so cost less and shrink sooner.
    const size_t first = dice_.index(parents_.size());
    const size_t second = dice_.index(parents_.size());
    const Played& parent = parents_[std::min(first, second)];
    return aim(parent.scenario, parent.openings, sketcher_);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (violated || runs_ % runs_of_a_sketch == 0) return;
    Played played{without_missed_steps(ledger), openings_in(ledger)};
    if (!played.openings.empty()) parents_.push_back(std::move(played));
  }

 private:
  Dice dice_;
  Sketcher sketcher_;
  int runs_ = 0;
  std::vector<Played> parents_;
};

}  // namespace

std::unique_ptr<Strategy> make_aimed(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Aimed>(campaign, series);
}

}  // namespace sandglass
