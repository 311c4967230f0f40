#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// Of each so many series, one is PCT's and the rest are aimed.
constexpr uint64_t series_in_a_round = 16;
/// And so many runs in a round are random hours, which reach states that take long to build up.
constexpr uint64_t hours_in_a_round = 4;

class Mix final : public Strategy {
 public:
  Mix(const Campaign& campaign, uint64_t series)
      : campaign_(campaign),
        series_(series),
        rest_(series % series_in_a_round == series_in_a_round - 1 ? make_pct(campaign, series)
                                                                  : make_aimed(campaign, series)),
        hour_due_(series % (series_in_a_round / hours_in_a_round) == 1) {}

  Scenario next(RunOptions& options) override {
    return hour_due_ ? scenario_for(campaign_, series_) : rest_->next(options);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (!hour_due_) rest_->learn(ledger, violated);
    hour_due_ = false;
  }

 private:
  const Campaign& campaign_;
  uint64_t series_;
  std::unique_ptr<Strategy> rest_;
  bool hour_due_;
};

}  // namespace

std::unique_ptr<Strategy> make_mix(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Mix>(campaign, series);
}

}  // namespace sandglass
