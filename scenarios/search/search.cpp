#include "scenarios/search/search.hpp"

#include <algorithm>

#include "scenarios/format/scenario_file.hpp"
#include "scenarios/search/pairing.hpp"
#include "scenarios/search/replay_check.hpp"
#include "scenarios/search/run_checker.hpp"
#include "scenarios/search/strategies/strategy.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

constexpr uint64_t runs_between_replays = 256;

bool keeps_scenarios(const ViolationGroup& group) {
  return !group.examples.empty() && !group.examples.front().scenario.empty();
}

/// A run that ends with its last step may seem to break what it would have made good a moment later.
Ledger run_until_judged(Simulator& simulator, const Scenario& scenario, RunOptions& options) {
  Ledger ledger{scenario, simulator.run(scenario, options)};
  const auto seems_broken = [&](const Invariant& invariant) {
    return invariant.needs_quiet && !judge(invariant, ledger).violations.empty();
  };
  if (options.aftermath || std::ranges::none_of(invariants(), seems_broken)) return ledger;
  options.aftermath = true;
  return {scenario, simulator.run(scenario, options)};
}

/// What a series has seen break with no fault. In code with an accepted leak that may be every run, and the
/// search must go on past it.
class Background {
 public:
  bool accounts_for(const std::set<Site>& broken, const Scenario& scenario) {
    if (faults_in(scenario).empty()) sites_.insert(broken.begin(), broken.end());
    return std::ranges::includes(sites_, broken);
  }

 private:
  std::set<Site> sites_;
};

}  // namespace

void ViolationGroup::add(const ViolationGroup& other, size_t kept) {
  count += other.count;
  examples.insert(examples.end(), other.examples.begin(), other.examples.end());
  std::ranges::sort(examples);
  if (examples.size() > kept) examples.resize(kept);
}

bool is_subsumed(const SiteGroups& groups, const FaultNames& struck) {
  return std::ranges::any_of(groups, [&](const auto& group) {
    return keeps_scenarios(group.second) && group.first.size() < struck.size() &&
           includes(struck, group.first);
  });
}

int64_t runs_in(const SiteGroups& groups) {
  int64_t runs = 0;
  for (const auto& [struck, group] : groups) runs += group.count;
  return runs;
}

void add_group(SiteGroups& groups, const FaultNames& struck, const ViolationGroup& seen) {
  ViolationGroup& group = groups[struck];
  group.add(seen);
  if (!keeps_scenarios(seen)) return;
  if (is_subsumed(groups, struck)) return group.examples.clear();
  for (auto& [faults, other] : groups) {
    if (keeps_scenarios(other) && struck.size() < faults.size() && includes(faults, struck))
      other.examples.clear();
  }
}

void PairedRuns::add(const PairedRuns& other) {
  there += other.there;
  costs_there.insert(other.costs_there.begin(), other.costs_there.end());
  for (const auto& [site, seen] : other.only_here) only_here[site].add(seen, examples_kept);
  for (const auto& [site, seen] : other.only_there) only_there[site].add(seen, examples_kept);
  differing += other.differing;
  broken += other.broken;
  blinded += other.blinded;
  for (const auto& [comparison, margin] : other.margins) margins[comparison].add(margin);
  why_broken = std::max(why_broken, other.why_broken);
  for (const auto& [feature, runs] : other.reached) reached[feature] += runs;
  for (const auto& [feature, lead] : other.leads) {
    const auto kept = leads.try_emplace(feature, lead).first;
    if (lead < kept->second) kept->second = lead;
  }
}

void SearchResult::add(const SearchResult& other) {
  paired.add(other.paired);
  loaded.files.insert(other.loaded.files.begin(), other.loaded.files.end());
  loaded.reached_at_import.insert(other.loaded.reached_at_import.begin(),
                                  other.loaded.reached_at_import.end());
  stats += other.stats;
  for (const auto& [site, groups] : other.violations) {
    for (const auto& [struck, seen] : groups) add_group(violations[site], struck, seen);
  }
  expected_errors_seen.insert(other.expected_errors_seen.begin(), other.expected_errors_seen.end());
  costs.insert(other.costs.begin(), other.costs.end());
  failed_fast |= other.failed_fast;
  cpu_seconds += other.cpu_seconds;
  whole_runs += other.whole_runs;
  for (const auto& [step, runs] : other.never_came) never_came[step] += runs;
  if (other.breakdown && (!breakdown || other.breakdown->run < breakdown->run)) breakdown = other.breakdown;
  spins.insert(spins.end(), other.spins.begin(), other.spins.end());
  std::ranges::sort(spins, {}, &Breakdown::run);
  runs_lost += other.runs_lost;
}

Scenario scenario_of(const Campaign& campaign, uint64_t run, const std::string& kept) {
  if (kept.empty()) return scenario_for(campaign, run);
  Scenario scenario = parse_scenario(kept, "a kept scenario");
  scenario.own_settings = campaign.base.own_settings;
  return scenario;
}

void spell_out(const Campaign& campaign, SearchResult& searched) {
  for (auto& [site, groups] : searched.violations) {
    for (auto& [struck, group] : groups) {
      for (ViolationGroup::Example& example : group.examples) {
        if (example.scenario.empty()) example.scenario = format_scenario(scenario_for(campaign, example.run));
      }
    }
  }
}

uint64_t fault_bits(const FaultNames& names) {
  uint64_t bits = 0;
  for (const std::string& name : names)
    bits |= uint64_t{1} << static_cast<unsigned>(find_named(faults(), "fault", name).action);
  return bits;
}

SearchResult search(Simulator& simulator, const Campaign& campaign, uint64_t first, uint64_t count,
                    const std::function<bool()>& is_out_of_time) {
  const StrategyInfo& kind = strategy_of(campaign);
  const bool in_series = kind.series_length > 1;
  RunChecker checker{campaign};
  // The runs of a series that come before `first` are made again, for what the strategy learns from them.
  RunChecker uncounted{campaign};
  std::optional<RunPairer> pairer;
  if (campaign.against) pairer.emplace(simulator, campaign);
  std::unique_ptr<Strategy> strategy;
  Background background;
  for (uint64_t run = first - first % kind.series_length;
       run < first + count && !checker.searched.ends_search(); ++run) {
    if (run > first && is_out_of_time && is_out_of_time()) {
      checker.searched.runs_lost = first + count - run;
      break;
    }
    if (run % kind.series_length == 0) {
      strategy = kind.make(campaign, run / kind.series_length, simulator);
      background = {};
    }
    RunOptions options;
    const Scenario scenario = strategy->next(options);
    try {
      if (simulator.may_vary() && run % runs_between_replays == 1)
        check_replays(simulator, scenario, options.aftermath);
      const Ledger ledger = run_until_judged(simulator, scenario, options);
      const std::set<Site> broken = (run < first ? uncounted : checker).add(ledger, run, in_series);
      strategy->learn(ledger, !broken.empty() && !background.accounts_for(broken, scenario));
      if (pairer) pairer->pair(ledger, options, run, run >= first, *strategy);
    } catch (const RunFailure& failure) {
      if (pairer && pairer->excuses(failure, scenario, options, run >= first)) continue;
      checker.searched.breakdown = {run, failure.what(), in_series ? format_scenario(scenario) : "",
                                    dynamic_cast<const Spin*>(&failure) != nullptr};
    }
  }
  SearchResult searched = checker.finish();
  if (pairer) searched.paired = pairer->finish();
  return searched;
}

}  // namespace sandglass
