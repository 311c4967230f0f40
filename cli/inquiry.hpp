#pragma once

#include "cli/evidence.hpp"
#include "cli/setup.hpp"
#include "model/result.hpp"

namespace sandglass {

/// One body of code under examination: its searches, and what they add up to.
class Inquiry {
 public:
  Inquiry(const Options& options, WorkerPool& workers);

  /// Replays the baseline's counterexamples that apply to `like`.
  void replay_saved(const Baseline& baseline, const Campaign& like);
  /// With `shrink` false, a violation is told exactly as it ran.
  Survey search(const Campaign& campaign, Budget budget, bool shrink = true, Course course = {});
  /// Takes in runs that were made some other way.
  void add(const Campaign& campaign, const Survey& survey, bool shrink = true);
  /// Turns what the searches saw into `result.findings`, after a breakdown too.
  void conclude();

  /// Records the first breakdown as the result's error, and saves the run that had it.
  void note_breakdown(const Campaign& campaign, const Survey& survey);

  Result result;
  /// False if these workers did not make all the runs, and so have not seen all that they covered.
  bool knows_coverage = true;

 private:
  void collect_coverage();

  const Options& options_;
  WorkerPool& workers_;
  Evidence evidence_;
};

}  // namespace sandglass
