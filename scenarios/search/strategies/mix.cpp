#include "scenarios/search/odds.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

class Mix final : public Strategy {
 public:
  Mix(const Campaign& campaign, uint64_t series, Simulator& simulator)
      : campaign_(campaign),
        series_(series),
        pct_(make_pct(campaign, ~series, simulator)),
        guided_(make_guided(campaign, series, simulator)) {}

  Scenario next(RunOptions& options) override {
    const uint64_t run = runs_++;
    if (run < odds.mix.random_runs) return scenario_for(campaign_, series_ * odds.mix.random_runs + run);
    current_ = run < odds.mix.random_runs + odds.mix.pct_runs ? pct_.get() : guided_.get();
    return current_->next(options);
  }

  void learn(const Ledger& ledger, bool is_spent) override {
    if (current_ != nullptr) current_->learn(ledger, is_spent);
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

std::unique_ptr<Strategy> make_mix(const Campaign& campaign, uint64_t series, Simulator& simulator) {
  return std::make_unique<Mix>(campaign, series, simulator);
}

}  // namespace sandglass
