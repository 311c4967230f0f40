#include "scenarios/search/odds.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

class Mix final : public Strategy {
 public:
  Mix(const Campaign& campaign, uint64_t series)
      : campaign_(campaign),
        series_(series),
        delays_(make_delays(campaign, ~series)),
        guided_(make_guided(campaign, series)) {}

  Scenario next(RunOptions& options) override {
    const uint64_t run = runs_++;
    if (run < odds.mix.random_runs) return scenario_for(campaign_, series_ * odds.mix.random_runs + run);
    current_ = run < odds.mix.random_runs + odds.mix.delay_runs ? delays_.get() : guided_.get();
    return current_->next(options);
  }

  void learn(const Ledger& ledger, bool violated) override {
    if (current_ != nullptr) current_->learn(ledger, violated);
  }

 private:
  const Campaign& campaign_;
  uint64_t series_;
  std::unique_ptr<Strategy> delays_;
  std::unique_ptr<Strategy> guided_;
  Strategy* current_ = nullptr;
  uint64_t runs_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_mix(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Mix>(campaign, series);
}

}  // namespace sandglass
