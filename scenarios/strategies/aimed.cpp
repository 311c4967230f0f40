#include "scenarios/strategies/sketch.hpp"
#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr int runs_of_a_sketch = 8;

/// Each run is the last that broke nothing, with something more at one of its moments.
class Aimed final : public Strategy {
 public:
  Aimed(const Campaign& campaign, uint64_t series)
      : dice_(mix(campaign.seed, series)), sketcher_(campaign, dice_) {}

  Scenario next(RunOptions& /*options*/) override {
    if (runs_++ % runs_of_a_sketch == 0) openings_.clear();
    return openings_.empty() ? sketcher_.sketch() : sketcher_.aim(last_, openings_);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (violated || runs_ % runs_of_a_sketch == 0) return;
    last_ = without_missed_steps(ledger);
    openings_ = openings_in(ledger);
  }

 private:
  Dice dice_;
  Sketcher sketcher_;
  int runs_ = 0;
  Scenario last_;
  std::vector<Opening> openings_;
};

}  // namespace

std::unique_ptr<Strategy> make_aimed(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Aimed>(campaign, series);
}

}  // namespace sandglass
