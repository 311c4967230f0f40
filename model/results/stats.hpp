#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace sandglass {

struct Ledger;

using Counts = std::map<std::string, int64_t>;

/// What the work cost. Follow-ups are left out, and times are in whole milliseconds so that sums are exact.
struct Measures {
  int64_t callers = 0;
  int64_t failed = 0;
  int64_t retries = 0;
  int64_t cold_starts = 0;
  int64_t acquires = 0;  ///< that succeeded
  int64_t acquire_ms = 0;
  int64_t idle_ms = 0;    ///< of sandboxes that were alive and not held
  int64_t leaked_ms = 0;  ///< the part of that after their last use, if they were left to the platform
  int64_t refused = 0;    ///< callers that were turned away by design; they are not among the failed
  int64_t cancelled = 0;  ///< nor are these

  /// The callers that got what they came for, and the acquires that succeeded.
  int64_t exercised() const { return acquires + callers - failed - refused - cancelled; }

  Measures& operator+=(const Measures& other);
};

Measures measure(const Ledger& ledger);

/// How a note begins that the guest's `marks` leaves.
inline constexpr std::string_view files_unjudged_note = "one user's files were not judged";
inline constexpr std::string_view never_stops_note = "the adapter sets never_stops, so no kill need be tried";

/// What a set of runs covered. Adding is commutative, so it does not matter how they were divided.
struct Stats {
  int64_t runs = 0;
  int64_t steps = 0;
  int64_t simulated_ms = 0;
  uint64_t digest = 0;
  Counts faults_fired;
  Counts work_begun;                         ///< callers, by their kind of step
  Counts judged;                             ///< by invariant
  Counts excused;                            ///< by invariant: would-be violations that something explains
  Counts explained;                          ///< failed callers that are no finding, by what reached them
  Counts notes;                              ///< the runs of which each was said
  Counts errors;                             ///< that callers saw, with ids and numbers masked
  Counts assumed_commands;                   ///< set-up commands that succeeded unseen, by program
  Counts skipped;                            ///< steps that could not run, by reason
  std::map<std::string, Measures> measures;  ///< by caller policy, or under "all"

  Stats& operator+=(const Stats& other);
  Measures total() const;
};

}  // namespace sandglass
