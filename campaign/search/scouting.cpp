#include "campaign/search/scouting.hpp"

#include "campaign/search/parallel_search.hpp"
#include "campaign/workers/interruption.hpp"
#include "campaign/workers/progress.hpp"
#include "model/basics/names.hpp"
#include "scenarios/format/library.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass {
namespace {

constexpr uint64_t native_runs_for_each_run = 8;
constexpr uint64_t most_native_runs = 12'000;
constexpr uint64_t first_native_runs = 512;
constexpr double most_native_seconds = 30;
constexpr size_t leads_for_each_cause = 3;

/// For each cause, the examples with the fewest faults and then the smallest; those first.
std::vector<Scenario> leads_in(const SearchResult& searched, const Campaign& campaign) {
  std::map<std::string, std::set<std::pair<size_t, ViolationGroup::Example>>> by_cause;
  for (const auto& [site, groups] : searched.violations) {
    for (const auto& [struck, group] : groups) {
      for (const auto& example : group.examples) by_cause[cause_key(site)].emplace(struck.size(), example);
    }
  }
  std::set<std::pair<size_t, ViolationGroup::Example>> chosen;
  for (const auto& [cause, examples] : by_cause) {
    size_t taken = 0;
    for (const auto& example : examples) {
      if (taken++ < leads_for_each_cause) chosen.insert(example);
    }
  }
  std::vector<Scenario> leads;
  std::set<uint64_t> runs;
  for (const auto& [faults, example] : chosen) {
    if (runs.insert(example.run).second)
      leads.push_back(scenario_of(campaign, example.run, example.scenario));
  }
  return leads;
}

bool lies_within(const Scenario& scenario, const Campaign& campaign) {
  const std::vector<Action> allowed = faults_of(campaign);
  const auto is_drawn = [&](const Step& step) {
    return is_fault(step.action) ? contains(allowed, step.action)
                                 : info(step.action).profile <= campaign.profile && step.tree.empty();
  };
  return scenario.provider == campaign.base.provider && scenario.backend == campaign.base.backend &&
         scenario.log.empty() &&
         (scenario.preempt == campaign.base.preempt || campaign.steering.any_caller) &&
         (campaign.gateways == 0 || std::ssize(gateways_of(scenario)) <= campaign.gateways) &&
         std::ranges::all_of(scenario.steps, is_drawn);
}

std::vector<Scenario> library_within(const Campaign& campaign) {
  std::vector<Scenario> scenarios;
  for (const EmbeddedFile& file : library_files()) {
    Scenario written = parse_scenario(file.text, std::string{file.name});
    if (lies_within(written, campaign)) scenarios.push_back(std::move(written));
  }
  return scenarios;
}

Scenario as_drawn_by(const Campaign& campaign, const Scenario& written) {
  Scenario scenario = campaign.base;
  scenario.config.insert(written.config.begin(), written.config.end());
  scenario.steps = written.steps;
  scenario.choices = written.choices;
  scenario.preempt = written.preempt;
  if (!campaign.caller_pinned) scenario.caller = written.caller;
  return scenario;
}

}  // namespace

SearchResult violations_in(WorkerPool& workers, const Campaign& campaign, std::vector<Scenario> scenarios) {
  std::vector<Campaign> runs;
  runs.reserve(scenarios.size());
  for (Scenario& scenario : scenarios) {
    if (!scenario.choices) scenario.choices.emplace();
    runs.push_back({.kind = Campaign::Kind::Searched,
                    .base = std::move(scenario),
                    .only_invariants = campaign.only_invariants,
                    .fail_fast_unless = campaign.fail_fast_unless,
                    .against = campaign.against,
                    .steering = {.any_fault = campaign.steering.any_fault}});
  }
  std::vector<SearchResult> searches = search_each(workers, runs, 1);
  SearchResult found;
  for (size_t index = 0; index < runs.size() && !found.ends_search(); ++index) {
    SearchResult& searched = searches[index];
    const std::string text = format_scenario(runs[index].base);
    if (searched.breakdown) found.breakdown = {0, searched.breakdown->message, text};
    found.failed_fast |= searched.failed_fast;
    found.cpu_seconds += searched.cpu_seconds;
    searched.paired.there = {};
    found.paired.add(searched.paired);
    for (auto& [site, groups] : searched.violations) {
      for (auto& [struck, group] : groups) {
        for (ViolationGroup::Example& example : group.examples) example.scenario = text;
        add_group(found.violations[site], struck, group);
      }
    }
  }
  return found;
}

bool can_scout(const WorkerPool& workers, const Campaign& campaign) {
  return workers.hosts_guest() && has_native_twin(campaign.base) && campaign.strategy == "mix";
}

Budget scouting_budget(Budget search) {
  if (search.is_timed()) return {.seconds = std::min(search.seconds / 2, most_native_seconds)};
  return {.runs =
              std::min(std::min(search.runs, most_native_runs) * native_runs_for_each_run, most_native_runs)};
}

SearchResult scout(WorkerPool& workers, const Campaign& campaign, Budget budget) {
  if (!can_scout(workers, campaign) || interrupted()) return {};
  WorkerPool natives{std::nullopt, static_cast<int>(workers.size())};
  // The real code may lack the native provider's first race, so it is its own runs that end the search.
  Campaign on_native = campaign;
  on_native.fail_fast_unless.reset();
  on_native.against.reset();
  const Stopwatch stopwatch;
  SearchResult of_native;
  for (uint64_t runs = campaign.fail_fast_unless ? first_native_runs : budget.runs;; runs *= 2) {
    const Budget part{std::min(runs, budget.runs), budget.seconds - stopwatch.seconds()};
    of_native = parallel_search(natives, on_native, part, {.so_far = std::move(of_native)});
    SearchResult found = violations_in(workers, campaign, leads_in(of_native, on_native));
    found.cpu_seconds += of_native.cpu_seconds;
    const bool is_spent = runs >= budget.runs || stopwatch.seconds() >= budget.seconds;
    if (found.ends_search() || is_spent || interrupted()) return found;
  }
}

SearchResult try_library(WorkerPool& workers, const Campaign& campaign) {
  std::vector<Scenario> scenarios;
  for (const Scenario& written : library_within(campaign))
    scenarios.push_back(as_drawn_by(campaign, written));
  return violations_in(workers, campaign, std::move(scenarios));
}

SearchResult try_fixed_races(WorkerPool& workers, const Campaign& campaign) {
  SearchResult found;
  if (!workers.hosts_guest() || campaign.strategy != "mix" || interrupted()) return found;
  for (const Scenario& written : library_within(campaign)) {
    if (!written.history || written.history->holds_at.empty() || !written.expect || found.ends_search())
      continue;
    Campaign narrowed = campaign;
    narrowed.only_invariants.clear();
    for (const std::string& broken : written.expect->holds) {
      const std::string invariant = broken.substr(0, broken.find('/'));
      if (campaign.only_invariants.empty() || contains(campaign.only_invariants, invariant))
        narrowed.only_invariants.push_back(invariant);
    }
    if (narrowed.only_invariants.empty()) continue;
    found.add(violations_in(workers, narrowed, {as_drawn_by(campaign, written)}));
  }
  return found;
}

}  // namespace sandglass
