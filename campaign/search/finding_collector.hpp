#pragma once

#include "campaign/workers/pool.hpp"
#include "scenarios/format/baseline.hpp"
#include "scenarios/search/search.hpp"

namespace sandglass {

/// Adds a finding, unless one at its site needs no more faults; it takes over those that need more.
void merge_into(std::vector<Finding>& findings, Finding finding);

struct ExplainOptions {
  bool shrinks = true;
  bool is_old = false;  ///< the other side of a comparison has it all too, so one finding tells each site
                        /// What it accepts by its cause, with the faults that had struck, is told as it ran.
  const Baseline* baseline = nullptr;
};

/// Groups violations, and shrinks one of each group into a finding.
///
/// A finding's id depends on the faults that it needs, which only shrinking tells, and shrinking every
/// violating run would cost far more than the search. So at each site the runs with the fewest kinds of
/// fault are shrunk first, and a run counts toward the first finding whose faults had all struck in it.
class FindingCollector {
 public:
  struct Example {
    int64_t size;
    size_t campaign;
    uint64_t run;
    std::string scenario;
    bool saved;
  };

  struct Group {
    FaultNames struck;
    int64_t count = 0;
    std::vector<Example> examples{};
  };

  /// The groups of one site that no finding accounts for yet, the next to shrink first.
  using Groups = std::vector<Group>;

  /// `saved` marks a counterexample that is shrunk already. It is told as it is, and not counted as a run.
  void add(const Campaign& campaign, const SearchResult& searched, bool saved);

  /// Told of each finding as soon as it has been shrunk.
  std::function<void(const Finding&)> on_finding = [](const Finding& /*finding*/) {};

  /// After an interruption, it shrinks no more. Throws RunFailure if a worker fails; the findings so far stay
  /// in `findings`.
  void explain(WorkerPool& workers, std::vector<Finding>& findings, ExplainOptions options);
  /// How many sites an interruption has left no time for.
  int64_t untold() const { return std::ssize(waiting_); }

 private:
  Scenario scenario_of(const Example& example) const;
  bool is_accepted(const Site& site, const Group& group) const;
  void choose_leads();
  WorkerPool::Job job_for(const Site& site, Groups& groups, std::vector<Finding>& findings);

  std::vector<Campaign> campaigns_;
  std::map<Site, Groups> sites_;
  std::vector<const Site*> waiting_;
  std::set<const Site*> leads_;  ///< for each cause, the site that is shrunk with full effort
  ExplainOptions options_;
  std::string error_;
};

}  // namespace sandglass
