#pragma once

#include "campaign/search/budget.hpp"
#include "campaign/workers/pool.hpp"
#include "scenarios/search/search.hpp"

namespace sandglass {

/// Which of a campaign's runs a search makes, and who is told of its progress.
struct SearchOptions {
  Shard shard{};
  uint64_t first_run = 0;  ///< at the start of a series; the budget counts from zero
  SearchResult so_far{};   ///< the shard's first runs, if they have been made already
  std::function<void(const SearchResult& total, const SearchResult& added)> on_progress{};
  bool skips_spins = false;  ///< a run that spins costs its series and its worker, and not the search
  uint64_t later_runs = 0;   ///< that are to follow these, for telling how long is left
  const SearchResult* earlier = nullptr;  ///< of the rounds before these runs, which the progress line counts
};

/// Spreads a campaign's runs over the workers, in order. It stops at one that ends the search, and at an
/// interruption. The budget's runs are those of all shards together.
SearchResult parallel_search(WorkerPool& workers, const Campaign& campaign, Budget budget,
                             SearchOptions search_options = {});

/// Makes `runs` runs of each campaign, from run number `first`, several campaigns at a time.
std::vector<SearchResult> search_each(WorkerPool& workers, const std::vector<Campaign>& campaigns,
                                      uint64_t runs, uint64_t first = 0);

/// The one run of a saved counterexample, on the code and with the switches of `like`.
Campaign replay_of(const Scenario& saved, const std::string& invariant, const Campaign& like);

Scenario counterexample_of(const Finding& finding);

/// What the workers have seen, in the code that they have loaded, that could not be simulated.
std::vector<std::string> problems_seen_by(WorkerPool& workers);

enum class Record : uint8_t { Calls, Log };

/// Makes one run, and returns its calls on the world or what its providers logged. Throws RunFailure.
std::string record_run(WorkerPool& workers, const Scenario& scenario, Record record);

}  // namespace sandglass
