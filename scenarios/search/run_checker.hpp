#pragma once

#include <array>

#include "model/invariant.hpp"
#include "scenarios/search/search.hpp"

namespace sandglass {

/// What came before a violation.
struct LeadUp {
  FaultNames struck;
  int64_t size = 0;  ///< in callers and faults
};

LeadUp lead_up_to(const Violation& violation, const Trace& trace);

/// Judges runs, and adds them to a search's result. It counts in flat arrays, and names the counts once at
/// the end.
class RunChecker {
 public:
  explicit RunChecker(const Campaign& campaign);

  /// `keep_scenario` is for a run that its number alone does not give back. Returns what it broke.
  std::set<Site> add(const Ledger& ledger, uint64_t run, bool keep_scenario);
  SearchResult finish();

  SearchResult searched;

 private:
  void count_events(const Scenario& scenario, const Trace& trace);
  void count_error(const Scenario& scenario, std::string_view error);
  void add_violation(const Site& site, const Violation& violation, const Ledger& ledger, uint64_t run,
                     bool keep_scenario);

  const Campaign& campaign_;
  std::array<int64_t, most_actions> fired_{};
  std::vector<int64_t> judged_;  ///< negative: not judged in this campaign
};

}  // namespace sandglass
