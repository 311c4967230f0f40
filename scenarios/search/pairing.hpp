#pragma once

#include "model/basics/errors.hpp"
#include "scenarios/search/run_checker.hpp"
#include "scenarios/search/strategies/strategy.hpp"

// One scenario on both sides of a comparison. Only that says whether a harm is one side's own.
namespace sandglass {

struct Harm {
  Site site;
  std::string victim;  ///< a conversation; or empty
  Time at;
  LeadUp lead_up;
};

/// What is kept of a run while its twin is made.
struct SideOfRun {
  /// No `invariants` means all. Without an aftermath, those that need one are not judged.
  SideOfRun(const Ledger& ledger, const std::vector<std::string>& invariants, bool has_aftermath);

  std::vector<Harm> harms;  ///< the first at each site to each victim
  std::vector<Reach> reaches;
  std::map<int, Margin> margins;
  bool has_unjudged_files;
  std::vector<std::pair<Time, uint64_t>> events;
  uint64_t digest;
};

/// Those of `ours` that the other side did not do too: at the same site, or by other functions to the same
/// victim. Each of its harms answers for one of ours, so an old mistake cannot hide a second one, nor a
/// second victim. One is given for each site.
std::vector<Harm> unpaired(const SideOfRun& ours, const SideOfRun& theirs);

/// When the two runs first differ; nothing if they never do.
std::optional<Time> parting(const SideOfRun& one, const SideOfRun& other);

/// Makes a campaign's runs on its other side.
class RunPairer {
 public:
  RunPairer(Simulator& simulator, const Campaign& campaign)
      : simulator_(simulator), campaign_(campaign), checker_(campaign) {}

  /// Ends the life of the ledger's trace.
  void pair(const Ledger& ledger, const RunOptions& options, uint64_t run, bool counts, Strategy& strategy);
  /// Whether the other side cannot finish this run either, where the search may go beyond its profile.
  bool excuses(const RunFailure& failure, const Scenario& scenario, const RunOptions& options, bool counts);
  PairedRuns finish();

 private:
  bool needs_pair(const SideOfRun& ours, uint64_t run) const;
  void note_lead(int key, const Scenario& scenario, uint64_t run);
  void note_reaches(const SideOfRun& side, const Scenario& scenario, uint64_t run);
  void note_broken(const RunFailure& failure);

  Simulator& simulator_;
  const Campaign& campaign_;
  RunChecker checker_;
  PairedRuns paired_;
};

}  // namespace sandglass
