#include <algorithm>

#include "scenarios/strategies/aim.hpp"
#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr int runs_of_a_sketch = 16;

/// Plays a sketch, and then aims one experiment after another at its calls.
class Aimed final : public Strategy {
 public:
  Aimed(const Campaign& campaign, uint64_t series)
      : dice_(mix(campaign.seed, series)), sketcher_(campaign, dice_) {}

  Scenario next(RunOptions& options) override {
    if (runs_++ % runs_of_a_sketch == 0) lots_.clear();
    options.record_points = lots_.empty();
    return lots_.empty() ? sketcher_.sketch() : aim(*sketch_, any_opening(), sketcher_);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (violated || !lots_.empty()) return;
    sketch_.emplace(ledger);
    openings_ = openings_in(ledger);
    std::ranges::stable_sort(openings_, {}, &Opening::kind);
    for (size_t index = 0; index < openings_.size(); ++index) {
      if (index == 0 || openings_[index].kind != openings_[index - 1].kind)
        lots_.insert(lots_.end(), openings_[index].weight, openings_[index].kind);
    }
  }

 private:
  /// A kind of call is as likely as its weight says, however often it comes.
  const Opening& any_opening() {
    const uint64_t kind = lots_[dice_.index(lots_.size())];
    const std::span alike{std::ranges::lower_bound(openings_, kind, {}, &Opening::kind),
                          std::ranges::upper_bound(openings_, kind, {}, &Opening::kind)};
    return alike[dice_.index(alike.size())];
  }

  Dice dice_;
  Sketcher sketcher_;
  int runs_ = 0;
  std::optional<Played> sketch_;
  std::vector<Opening> openings_;  ///< by kind
  std::vector<uint64_t> lots_;
};

}  // namespace

std::unique_ptr<Strategy> make_aimed(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Aimed>(campaign, series);
}

}  // namespace sandglass
