#include "campaign/advice/advice.hpp"

#include <fmt/core.h>

#include "campaign/gate/trial.hpp"
#include "campaign/workers/interruption.hpp"
#include "model/catalog/native_provider.hpp"
#include "model/invariant.hpp"
#include "model/oracle/decisions/titles.hpp"
#include "model/results/cause.hpp"

namespace sandglass {
namespace {

constexpr uint64_t runs_around_each_route = 32;
constexpr size_t most_routes = 3;

std::vector<Remedy> remedies_for(const Campaign& deployment, bool is_native) {
  const Scenario& base = deployment.base;
  const Application& application = *base.provider->application;
  std::vector<Remedy> remedies = application.config.advice->settings_to_try(base);
  if (deployment.gateways > 1) remedies.push_back({.advice = "run one gateway", .gateways = 1});
  for (size_t caller = 0; caller < application.caller_policies.size(); ++caller) {
    const CallerPolicyInfo& policy = application.caller_policies[caller];
    if (caller != base.caller)
      remedies.push_back(
          {.advice = fmt::format("call it as `{}` does: {}", policy.name, policy.summary), .caller = caller});
  }
  if (!is_native || base.provider->native->fixes.empty()) return remedies;
  for (const Switch& fix : base.provider->native->fixes)
    remedies.push_back({.advice = fmt::format("apply the fix {}", fix.name), .fix = std::string{fix.name}});
  remedies.push_back({.advice = "apply all the fixes", .fix = "all"});
  return remedies;
}

Campaign with_remedy(Campaign campaign, const Remedy& remedy) {
  for (const auto& [key, value] : remedy.settings) campaign.base.config[key] = value;
  if (!remedy.fix.empty()) campaign.base.with.push_back(remedy.fix);
  campaign.base.caller = remedy.caller.value_or(campaign.base.caller);
  if (remedy.gateways == 0) return campaign;
  campaign.gateways = remedy.gateways;
  for (Step& step : campaign.base.steps) {
    if (!step.on.empty()) step.on = gateway_name(0);
    if (step.when && !step.when->on.empty()) step.when->on = gateway_name(0);
  }
  return campaign;
}

SearchResult whole(SearchResult searched) {
  if (searched.breakdown) throw RunFailure(searched.breakdown->message);
  return searched;
}

/// By id, how often each showed.
Counts causes_seen(const SearchResult& searched) {
  Counts seen;
  for (const auto& [site, groups] : searched.violations) {
    for (const auto& [struck, group] : groups) seen[cause_key(site)] += group.count;
  }
  return seen;
}

class Adviser {
 public:
  Adviser(WorkerPool& workers, const Campaign& deployment, uint64_t runs, const Result& result)
      : workers_(workers), deployment_(deployment), runs_(runs), causes_(causes_in(result.findings)) {}

  std::optional<Advice> try_remedy(const Remedy& remedy) {
    std::vector<std::string> gone;
    for (const Cause& cause : causes_) {
      if (!may_show_around(cause, remedy)) gone.push_back(cause.id);
    }
    if (gone.empty()) return std::nullopt;
    const Campaign changed = with_remedy(deployment_, remedy);
    const SearchResult searched = whole(parallel_search(workers_, changed, {.runs = runs_}));
    const Counts seen = causes_seen(searched);
    std::erase_if(gone, [&](const std::string& id) { return seen.contains(id); });
    if (gone.empty()) return std::nullopt;

    if (!cost_before_) cost_before_ = cost_of(deployment_);
    Advice advice{remedy.advice, remedy.settings, remedy.gateways, remedy.fix, gone, {},
                  *cost_before_, cost_of(changed)};
    if (remedy.caller)
      advice.caller = changed.base.provider->application->caller_policies[*remedy.caller].name;
    for (const auto& [site, groups] : searched.violations) {
      // One that the deployment's own search could well have missed is no news.
      const bool is_brought = std::ranges::count(causes_, cause_key(site), &Cause::id) == 0 &&
                              chance_of_split(seen.at(cause_key(site)), 0) < 0.001;
      if (is_brought) advice.brings[cause_key(site)] = title_of(site.decision);
    }
    return advice;
  }

 private:
  /// A search alone could miss a rare cause by chance.
  bool may_show_around(const Cause& cause, const Remedy& remedy) {
    std::vector<Campaign> around;
    for (const Finding* route : std::span{cause.routes}.first(std::min(cause.routes.size(), most_routes))) {
      Campaign nearby{.kind = Campaign::Kind::Neighbourhood, .base = counterexample_of(*route)};
      nearby.base.own_settings = deployment_.base.own_settings;
      around.push_back(with_remedy(std::move(nearby), remedy));
    }
    const std::string& invariant = cause.lead().site.invariant;
    // What is no longer judged is not thereby gone, as a leak is not where nothing is ever reaped.
    if (invariant == "no-leak" && widest_settings(deployment_.base).has_timeout() &&
        !widest_settings(with_remedy(deployment_, remedy).base).has_timeout())
      return true;
    const bool needs_quiet = find_named(invariants(), "invariant", invariant).needs_quiet;
    std::vector<SearchResult> searches = search_each(workers_, around, runs_around_each_route);
    return std::ranges::any_of(searches, [&](SearchResult& each) {
      return causes_seen(whole(each)).contains(cause.id) ||
             (needs_quiet && each.stats.judged[invariant] == 0);
    });
  }

  /// In the same random hours, whatever the remedy.
  Measures cost_of(Campaign campaign) {
    constexpr uint64_t share_of_runs = 25;
    campaign.strategy = "random";
    return whole(parallel_search(workers_, campaign, {.runs = runs_ / share_of_runs + 1})).stats.total();
  }

  WorkerPool& workers_;
  const Campaign& deployment_;
  uint64_t runs_;
  std::vector<Cause> causes_;
  std::optional<Measures> cost_before_;
};

}  // namespace

std::vector<Advice> advise(WorkerPool& workers, const Campaign& deployment, uint64_t runs, Result& result) {
  CheckSession session{workers, {{}, false, true}};
  session.search(deployment, {.runs = runs});
  session.conclude();
  result = std::move(session.result);
  if (!result.error.empty()) throw RunFailure(result.error);

  Adviser adviser{workers, deployment, runs, result};
  std::vector<Advice> advice;
  for (const Remedy& remedy : remedies_for(deployment, result.is_native)) {
    if (auto piece = adviser.try_remedy(remedy)) advice.push_back(*std::move(piece));
  }
  return advice;
}

}  // namespace sandglass
