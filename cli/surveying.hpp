#pragma once

#include "cli/budget.hpp"
#include "cli/workers/pool.hpp"
#include "scenarios/search.hpp"

namespace sandglass {

/// Which of a campaign's runs a search makes, and who follows it.
struct Course {
  Shard shard{};
  Survey so_far{};  ///< the shard's first runs, if they have been made already
  std::function<void(const Survey& total, const Survey& added)> on_progress{};
  bool outlives_spins = false;  ///< a run that spins costs its series and its worker, and not the search
};

/// Spreads a campaign's runs over the workers, in order. It stops at one that ends the search, and at an
/// interruption. The budget's runs are those of all shards together.
Survey run_survey(WorkerPool& workers, const Campaign& campaign, Budget budget, Course course = {});

/// Makes the first `runs` runs of each campaign, several campaigns at a time.
std::vector<Survey> run_small_surveys(WorkerPool& workers, const std::vector<Campaign>& campaigns,
                                      uint64_t runs);

}  // namespace sandglass
