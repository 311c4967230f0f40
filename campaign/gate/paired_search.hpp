#pragma once

#include "campaign/gate/costs.hpp"
#include "campaign/gate/verdicts.hpp"
#include "scenarios/search/sweep.hpp"

namespace sandglass {

/// One provider on one backend. Its campaign has the other side, unless that lacks the provider.
struct Subject {
  Campaign campaign;
  std::optional<PythonHost> host;
};

struct ComparisonOptions {
  Budget budget;
  CostLimits limits;
  int jobs;
  SessionOptions session;
  VerdictOptions verdicts;
  bool steers = false;  ///< most runs go toward the changes; otherwise all are the campaign's own
  bool widens = false;  ///< to reach them, they may go beyond the campaign's profile
  bool compares_costs = true;
  bool stops_when_sure = false;  ///< of a new cause
  bool rolling = false;
  std::vector<std::string> unchecked{};
  std::vector<Scenario> examples{};  ///< of the first subject, to pair before anything else
};

/// The search of one subject on both sides.
class PairedSearch {
 public:
  PairedSearch(const Subject& subject, const Changes& changes, const ComparisonOptions& options);

  /// A few runs that count for nothing, to see what the subject loads and runs. False if neither side can
  /// run. They are made on `workers`, which other subjects may share.
  bool survey(WorkerPool& workers, uint64_t runs);
  /// Holds both sides to what the base does with idle sandboxes, if the config says nothing of that.
  void learn_reaping();
  /// Pairs the baseline's counterexamples, and marks the entries that the base has.
  void replay_saved(Baseline& baseline);
  void try_scenarios(std::vector<Scenario> scenarios);
  void try_library();
  /// Goes on until the search has made that many runs in all.
  void steer(Budget budget);
  void compare_costs(Budget budget);
  /// Also searches a rolling deploy, if that is asked for.
  Result conclude();
  void rest() { workers_.rest(); }

  const Campaign& campaign() const { return campaign_; }
  bool has_failed() const { return !session_.result.error.empty(); }
  /// Whether the change has put its users' files beyond judging, where the base kept them apart.
  bool is_blinded() const {
    const auto is_unjudged = [](const auto& note) { return note.first.starts_with(files_unjudged_note); };
    return total_.paired.blinded > 0 && std::ranges::none_of(total_.paired.there.notes, is_unjudged);
  }
  const std::string& why_broken() const { return surveyed_.paired.why_broken; }
  const Counts& notes_of_survey() const { return surveyed_.stats.notes; }
  /// The sites that the result's new findings account for.
  const std::set<Site>& charged() const { return charged_; }
  const WorkerPool& workers() const { return workers_; }
  const LoadedCode& loaded() const { return surveyed_.loaded; }
  /// The statements that have run on either side; with `in_survey`, there too.
  std::set<size_t> reached(bool in_survey) const;
  std::set<int> features() const;

 private:
  void take(const Campaign& campaign, SearchResult searched);
  Campaign next_round() const;
  std::vector<Scenario> leads(const std::set<size_t>& frontier) const;
  Campaign widened() const;
  bool has_unreached() const;
  bool has_sure_regression();
  void pass_thresholds();
  std::vector<Scenario> unswept_leads();
  void sweep();

  const Changes& changes_;
  const ComparisonOptions& options_;
  Campaign campaign_;
  WorkerPool workers_;
  CheckSession session_;
  SearchResult surveyed_;  ///< its `loaded` is of all runs
  std::set<Site> charged_;
  SearchResult total_;
  std::optional<SearchResult> costed_;
  std::set<Site> screened_;
  std::set<int> swept_leads_;
  std::set<uint64_t> swept_;
  std::vector<SweptRun> to_sweep_;
  bool is_decided_ = false;
  bool has_tried_thresholds_ = false;
  uint64_t steered_ = 0;
  uint64_t sweeps_ = 0;
  uint64_t next_run_ = 0;
};

}  // namespace sandglass
