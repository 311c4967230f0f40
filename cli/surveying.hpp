#pragma once

#include "cli/workers/pool.hpp"
#include "scenarios/search.hpp"

namespace sandglass {

/// A search ends at whichever comes first.
struct Budget {
  uint64_t runs = UINT64_MAX;
  double seconds = 1e18;
};

/// Spreads a campaign's runs, from number 0, over the workers. It stops at the first that breaks down.
Survey run_survey(WorkerPool& workers, const Campaign& campaign, Budget budget);

/// Makes the first `runs` runs of each campaign, several campaigns at a time.
std::vector<Survey> run_small_surveys(WorkerPool& workers, const std::vector<Campaign>& campaigns,
                                      uint64_t runs);

}  // namespace sandglass
