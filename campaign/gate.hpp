#pragma once

#include "model/results/result.hpp"
#include "scenarios/format/baseline.hpp"
#include "scenarios/generate/campaign.hpp"

// A result held against a baseline.
namespace sandglass {

struct GateOptions {
  /// The provider and backend that a whole search covered. Null if no entry can be said to be gone.
  const Scenario* searched = nullptr;
  std::vector<std::string> invariants{};  ///< those that were judged; empty: all
  std::filesystem::path update{};         ///< if set, the baseline is written there, accepting every finding
  std::string reason{};                   ///< for the new entries
};

/// Marks the findings that the baseline accepts, and lists its entries that did not occur.
void apply_baseline(Baseline baseline, const GateOptions& options, Result& result);

/// Makes the campaign end at the first violation that the baseline cannot account for.
void stop_at_first_new(const Baseline& baseline, Campaign& campaign);

/// Settles the verdict, and orders the findings: new ones first; then the gravest invariant, the fewest
/// faults and the most runs.
void settle_verdict(Result& result);

}  // namespace sandglass
