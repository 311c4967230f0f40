#pragma once

#include "campaign/workers/pool.hpp"
#include "scenarios/search/search.hpp"

namespace sandglass {

/// Adds a finding, unless one at its site needs no more faults; it takes over those that need more.
void merge_into(std::vector<Finding>& findings, Finding finding);

/// Groups violations, and shrinks one of each group into a finding.
///
/// A finding's id depends on the faults that it needs, which only shrinking tells, and shrinking every
/// violating run would cost far more than the search. So at each site the runs with the fewest kinds of
/// fault are shrunk first, and a run counts toward the first finding whose faults had all struck in it.
class FindingCollector {
 public:
  /// `saved` marks a counterexample that is shrunk already. It is told as it is, and not counted as a run.
  void add(const Campaign& campaign, const SearchResult& searched, bool saved);

  /// Told of each finding as soon as it has been shrunk.
  std::function<void(const Finding&)> on_finding = [](const Finding& /*finding*/) {};

  /// After an interruption, it shrinks no more. Throws RunFailure if a worker fails; the findings so far stay
  /// in `findings`.
  void explain(WorkerPool& workers, std::vector<Finding>& findings, bool shrink);

 private:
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

  WorkerPool::Job job_for(const Site& site, Groups& groups, std::vector<Finding>& findings);

  std::vector<Campaign> campaigns_;
  std::map<Site, Groups> sites_;
  std::vector<const Site*> waiting_;
  bool shrink_ = true;
  std::string error_;
};

}  // namespace sandglass
