#pragma once

#include <array>

#include "model/invariant.hpp"
#include "scenarios/search.hpp"

namespace sandglass {

/// Judges runs, and adds them to a survey. It counts in flat arrays, and names the counts once at the end.
class Surveyor {
 public:
  explicit Surveyor(const Campaign& campaign);

  /// `keep_scenario` is for a run that its number alone does not give back. Returns whether it broke
  /// anything.
  bool add(const Ledger& ledger, uint64_t run, bool keep_scenario);
  Survey finish();

  Survey survey;

 private:
  void count_events(const Scenario& scenario, const Trace& trace);
  void count_error(const Scenario& scenario, std::string_view error);
  void add_sighting(const Site& site, const Violation& violation, const Ledger& ledger, uint64_t run,
                    bool keep_scenario);

  const Campaign& campaign_;
  std::array<int64_t, action_count> fired_{};
  std::vector<int64_t> judged_;  ///< negative: not judged in this campaign
};

}  // namespace sandglass
