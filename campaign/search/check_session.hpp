#pragma once

#include "campaign/search/finding_collector.hpp"
#include "campaign/search/parallel_search.hpp"
#include "model/provider.hpp"
#include "model/results/result.hpp"
#include "scenarios/format/baseline.hpp"

namespace sandglass {

struct SessionOptions {
  std::filesystem::path out;  ///< where a run that broke down is saved; empty: nowhere
  bool saves_findings;        ///< whether each is saved there too, as soon as it is found
  bool shrinks;
};

/// The searches of one tree or native provider, and their joint result.
class CheckSession {
 public:
  CheckSession(WorkerPool& workers, SessionOptions options);

  WorkerPool& workers() const { return workers_; }

  /// Replays the baseline's counterexamples that apply to `like`.
  void replay_saved(const Baseline& baseline, const Campaign& like);
  /// With `shrink` false, a violation is told exactly as it ran.
  SearchResult search(const Campaign& campaign, Budget budget, bool shrink = true);
  /// The two halves of that: making the runs, and taking them in.
  SearchResult make_runs(const Campaign& campaign, Budget budget, SearchOptions search_options = {});
  void add(const Campaign& campaign, const SearchResult& searched, bool shrink = true);
  /// Turns what the searches saw into `result.findings`, after a breakdown too.
  void conclude(ExplainOptions explain_options = {});

  /// Records the first breakdown as the result's error, and saves the run that had it.
  void note_breakdown(const Campaign& campaign, const SearchResult& searched);

  Result result;
  /// False if these workers did not make all the runs, and so have not seen all that they covered.
  bool knows_coverage = true;

 private:
  void collect_coverage();

  SessionOptions options_;
  WorkerPool& workers_;
  FindingCollector collector_;
};

}  // namespace sandglass
