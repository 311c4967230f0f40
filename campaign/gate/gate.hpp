#pragma once

#include "model/results/result.hpp"
#include "scenarios/format/baseline.hpp"
#include "scenarios/search/search.hpp"

// A result held against a baseline.
namespace sandglass {

struct GateOptions {
  /// The provider and backend that a whole search covered. Null if no entry can be said to be gone.
  const Scenario* searched = nullptr;
  std::vector<std::string> invariants{};  ///< those that were judged; empty: all
  std::filesystem::path update{};         ///< if set, the baseline is written there, accepting every finding
  std::string reason{};                   ///< for the new entries
  bool records_rates = false;
};

/// Marks the findings that the baseline accepts, and lists its entries that did not occur.
void apply_baseline(Baseline baseline, const GateOptions& options, Result& result);

/// Stands for all that decides which runs a campaign draws from, but for its seed and the code.
std::string search_hash(const Campaign& campaign);

/// A mistake can make a rare cause a common one. Where the same kind of search now sees a cause ten times as
/// often as the baseline says, its entries no longer accept it.
void notice_rises(const Campaign& campaign, const SearchResult& searched, Baseline& baseline, Result& result);

/// Makes the campaign end at the first violation that the baseline cannot account for.
void stop_at_first_new(const Baseline& baseline, Campaign& campaign);

/// Gives a finding another id where one of another cause has the same route and faults.
void tell_ids_apart(std::vector<Finding>& findings);
/// Gives such a finding that id again, where its counterexample has been replayed alone.
void restore_ids(const Scenario& counterexample, std::vector<Finding>& findings);

/// Settles the verdict, and orders the findings: new ones first; then the gravest invariant, the fewest
/// faults and the most runs.
void settle_verdict(Result& result);

/// A search in which nothing was stopped says nothing of kills.
void doubt_if_nothing_stopped(Result& result);

}  // namespace sandglass
