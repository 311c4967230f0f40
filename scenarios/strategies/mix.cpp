#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// Hours have many faults at once, and reach states that take long to build up. At six times the cost of a
/// short run, these get about three tenths of the time.
constexpr uint64_t hours_in_a_series = 8;
/// One crowd, with its variations. They hold tasks back far from any call, where `guided` does not look.
constexpr uint64_t pct_runs_in_a_series = 8;

class Mix final : public Strategy {
 public:
  Mix(const Campaign& campaign, uint64_t series)
      : campaign_(campaign),
        series_(series),
        pct_(make_pct(campaign, ~series)),
        guided_(make_guided(campaign, series)) {}

  Scenario next(RunOptions& options) override {
    const uint64_t run = runs_++;
    if (run < hours_in_a_series) return scenario_for(campaign_, series_ * hours_in_a_series + run);
    current_ = run < hours_in_a_series + pct_runs_in_a_series ? pct_.get() : guided_.get();
    return current_->next(options);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (current_ != nullptr) current_->learn(ledger, violated);
  }

 private:
  const Campaign& campaign_;
  uint64_t series_;
  std::unique_ptr<Strategy> pct_;
  std::unique_ptr<Strategy> guided_;
  Strategy* current_ = nullptr;
  uint64_t runs_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_mix(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Mix>(campaign, series);
}

}  // namespace sandglass
