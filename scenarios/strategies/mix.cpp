#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// Of each so many series, one is PCT's and the rest are aimed.
constexpr uint64_t series_in_a_round = 8;
/// Each series begins with random hours. They have many faults at once, and reach states that take long to
/// build up; at five times the cost of a sketch, they get about a third of the time.
constexpr uint64_t hours_in_a_series = 3;

class Mix final : public Strategy {
 public:
  Mix(const Campaign& campaign, uint64_t series)
      : campaign_(campaign),
        series_(series),
        rest_(series % series_in_a_round == series_in_a_round - 1 ? make_pct(campaign, series)
                                                                  : make_aimed(campaign, series)) {}

  Scenario next(RunOptions& options) override {
    if (++runs_ > hours_in_a_series) return rest_->next(options);
    return scenario_for(campaign_, series_ * hours_in_a_series + runs_ - 1);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (runs_ > hours_in_a_series) rest_->learn(ledger, violated);
  }

 private:
  const Campaign& campaign_;
  uint64_t series_;
  std::unique_ptr<Strategy> rest_;
  uint64_t runs_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_mix(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Mix>(campaign, series);
}

}  // namespace sandglass
