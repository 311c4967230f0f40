#pragma once

#include <functional>
#include <map>

#include "model/provider.hpp"
#include "model/results/finding.hpp"
#include "model/results/stats.hpp"
#include "scenarios/generate/campaign.hpp"

namespace sandglass {

class Simulator;

/// The runs that broke an invariant at one site, after the same kinds of fault had struck.
struct ViolationGroup {
  /// Lower is simpler to shrink.
  struct Example {
    int64_t size;
    uint64_t run;
    std::string scenario{};  ///< as its file; empty if `scenario_for` gives it

    auto operator<=>(const Example&) const = default;
  };
  static constexpr size_t examples_kept = 3;

  void add(const ViolationGroup& other, size_t kept = examples_kept);

  int64_t count = 0;
  std::vector<Example> examples;  ///< the simplest, in order
};

/// A site's violations, grouped by the faults that had struck. Where examples carry their scenarios, a group
/// keeps none if another has only some of its faults: that one is shrunk first and accounts for it, and a
/// long search would otherwise keep growing.
using SiteGroups = std::map<FaultNames, ViolationGroup>;

int64_t runs_in(const SiteGroups& groups);

bool is_subsumed(const SiteGroups& groups, const FaultNames& struck);
void add_group(SiteGroups& groups, const FaultNames& struck, const ViolationGroup& seen);

/// What the runs showed that were made on another side too. Adding is commutative.
struct PairedRuns {
  static constexpr size_t examples_kept = 8;

  void add(const PairedRuns& other);

  Stats there;
  std::map<uint64_t, Measures> costs_there;
  /// The harms that one side did in a run, and the other did not. Each example is as it ran here.
  std::map<Site, ViolationGroup> only_here;
  std::map<Site, ViolationGroup> only_there;
  int64_t differing = 0;           ///< runs whose events were not the same
  int64_t broken = 0;              ///< runs that the other side could not finish, and that so judge nothing
  std::string why_broken;          ///< of one of those
  std::map<int, int64_t> reached;  ///< the runs that had each feature, on either side
  /// The shortest run for each feature; and under a negative number, for each way in which the sides part.
  std::map<int, ViolationGroup::Example> leads;
  std::map<int, Margin> margins;  ///< by comparison, on either side
  /// The runs in which the other side kept its users' files apart, and this side could not be judged on that;
  /// less those in which it was the other way round.
  int64_t blinded = 0;
};

/// What some runs of a campaign showed. Adding is commutative.
struct SearchResult {
  struct Breakdown {
    uint64_t run;
    std::string message;
    std::string scenario;  ///< as in an example
    bool is_spin = false;
  };

  /// Code that spins so often does so in most runs, and each costs seconds.
  static constexpr size_t most_spins = 3;

  void add(const SearchResult& other);
  /// Whether no later run should be made.
  bool ends_search() const { return breakdown || failed_fast || spins.size() >= most_spins; }

  Stats stats;
  std::map<Site, SiteGroups> violations;
  std::set<std::string> expected_errors_seen;
  int64_t whole_runs = 0;              ///< in which every step's trigger fired
  std::map<int, int64_t> never_came;   ///< by step, the runs in which it did not
  std::map<uint64_t, Measures> costs;  ///< of each of the campaign's `costed_runs`
  bool failed_fast = false;
  double cpu_seconds = 0;
  std::optional<Breakdown> breakdown;  ///< the first run that could not be finished
  std::vector<Breakdown> spins;        ///< runs that spun, and that the search went on without
  uint64_t runs_lost = 0;              ///< those, the rest of their series, and what the time did not allow
  PairedRuns paired;
  LoadedCode loaded;  ///< by the workers that made them, in any run
};

/// The scenario of an example or a breakdown.
Scenario scenario_of(const Campaign& campaign, uint64_t run, const std::string& kept);

/// Gives each example its scenario, so that it can join those of another campaign.
void spell_out(const Campaign& campaign, SearchResult& searched);

/// As in `Campaign::fail_fast_unless`.
uint64_t fault_bits(const FaultNames& names);

/// Makes `count` runs from number `first`. It stops early at one that ends the search, or after one that
/// leaves no time.
SearchResult search(Simulator& simulator, const Campaign& campaign, uint64_t first, uint64_t count,
                    const std::function<bool()>& is_out_of_time = {});

}  // namespace sandglass
