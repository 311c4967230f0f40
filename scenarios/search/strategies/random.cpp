#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

class Random final : public Strategy {
 public:
  Random(const Campaign& campaign, uint64_t series) : campaign_(campaign), run_(series) {}

  Scenario next(RunOptions& /*options*/) override { return scenario_for(campaign_, run_); }

 private:
  const Campaign& campaign_;
  uint64_t run_;
};

}  // namespace

std::unique_ptr<Strategy> make_random(const Campaign& campaign, uint64_t series, Simulator& /*simulator*/) {
  return std::make_unique<Random>(campaign, series);
}

}  // namespace sandglass
