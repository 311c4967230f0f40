#include "campaign/search/known_races.hpp"

#include "campaign/search/parallel_search.hpp"
#include "campaign/workers/interruption.hpp"
#include "model/catalog/native_provider.hpp"
#include "model/results/cause.hpp"
#include "scenarios/format/library.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass {
namespace {

constexpr size_t most_routes_of_an_invariant = 2;
/// Runs around a whole unshrunk hour would cost more than the search.
constexpr size_t most_steps = 24;
constexpr uint64_t runs_around_a_route = 48;

struct Shown {
  int64_t cause = 0;  ///< runs that had it, at the least
  int64_t anything = 0;
};

Shown shown_in(const std::vector<SearchResult>& searches, const std::string& cause) {
  Shown shown;
  for (const SearchResult& searched : searches) {
    int64_t most = 0;
    for (const auto& [site, groups] : searched.violations) {
      const int64_t count = runs_in(groups);
      shown.anything += count;
      if (cause_key(site) == cause) most = std::max(most, count);
    }
    shown.cause += most;
  }
  return shown;
}

/// By cause. A scenario stands for the causes of the violations that it expects.
std::map<std::string, std::string> library_scenarios(WorkerPool& workers, const ProviderInfo* provider) {
  std::vector<std::string> names;
  std::vector<Campaign> runs;
  for (const EmbeddedFile& file : library_files()) {
    Scenario scenario = parse_scenario(file.text, std::string{file.name});
    if (scenario.provider != provider || !scenario.expect || scenario.expect->violates.empty()) continue;
    if (scenario.preempt == Preemption::Lines && !workers.hosts_guest()) continue;
    if (scenario.history && !workers.hosts_guest()) scenario.without = scenario.history->stand_in;
    Campaign& run = runs.emplace_back(Campaign{.kind = Campaign::Kind::Searched, .base = scenario});
    for (const std::string& broken : scenario.expect->violates)
      run.only_invariants.push_back(broken.substr(0, broken.find('/')));
    names.emplace_back(file.name);
  }
  const std::vector<SearchResult> searches = search_each(workers, runs, 1);
  std::map<std::string, std::string> scenarios;
  for (size_t index = 0; index < names.size(); ++index) {
    for (const auto& [site, groups] : searches[index].violations)
      scenarios.emplace(cause_key(site), names[index]);
  }
  return scenarios;
}

/// Runs are made around only a few routes, and a fix may leave another open.
bool closes_each_route(WorkerPool& native, const Cause& cause, std::string_view fix) {
  std::vector<Campaign> routes;
  for (const Finding* route : cause.routes) {
    Campaign fixed{.kind = Campaign::Kind::Searched, .base = counterexample_of(*route)};
    fixed.base.with.emplace_back(fix);
    if (fixed.base.preempt != Preemption::Lines) routes.push_back(std::move(fixed));
  }
  return shown_in(search_each(native, routes, 1), cause.id).cause == 0;
}

std::string fix_of(WorkerPool& native, const NativeProvider& provider, const Cause& cause) {
  std::vector<Campaign> routes;
  std::map<std::string, size_t> tried;
  for (const Finding* route : cause.routes) {
    Campaign around{.kind = Campaign::Kind::Neighbourhood, .base = counterexample_of(*route)};
    if (around.base.steps.size() > most_steps || ++tried[route->site.invariant] > most_routes_of_an_invariant)
      continue;
    if (around.base.preempt != Preemption::Lines) routes.push_back(std::move(around));
  }
  // Any fix shifts the timing a little, which would hide a race that shows so seldom.
  constexpr int64_t fewest_hits = 5;
  const Shown as_it_is = shown_in(search_each(native, routes, runs_around_a_route), cause.id);
  if (as_it_is.cause < fewest_hits) return {};
  // Several may hide a symptom. The one that mends the mistake leaves the least wrong.
  std::string best;
  int64_t least_left = as_it_is.anything;
  for (const Switch& fix : provider.fixes) {
    std::vector<Campaign> fixed = routes;
    for (Campaign& route : fixed) route.base.with.emplace_back(fix.name);
    const Shown left = shown_in(search_each(native, fixed, runs_around_a_route), cause.id);
    if (left.cause > 0 || left.anything >= least_left || !closes_each_route(native, cause, fix.name))
      continue;
    best = fix.name;
    least_left = left.anything;
  }
  // Runs that a signal has dropped show nothing, as if each fix had worked.
  return interrupted() ? "" : best;
}

}  // namespace

void match_known_races(WorkerPool& workers, std::vector<Finding>& findings) {
  if (findings.empty()) return;
  const ProviderInfo* provider = counterexample_of(findings.front()).provider;
  WorkerPool own_native{std::nullopt, static_cast<int>(workers.size())};
  WorkerPool& native = workers.hosts_guest() ? own_native : workers;
  auto scenarios = library_scenarios(provider->native != nullptr ? native : workers, provider);
  std::map<std::string, std::string> fixes;
  if (provider->native != nullptr && !provider->native->fixes.empty()) {
    for (const Cause& cause : causes_in(findings)) {
      // Trying each fix takes a second, and what a change leaves alone is not its news.
      if (cause.status != "unchanged") fixes[cause.id] = fix_of(native, *provider->native, cause);
    }
  }
  for (Finding& finding : findings) {
    finding.diagnosis.library_scenario = scenarios[finding.cause];
    finding.diagnosis.fix = fixes[finding.cause];
  }
}

}  // namespace sandglass
