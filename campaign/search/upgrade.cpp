#include "campaign/search/upgrade.hpp"

#include "campaign/search/parallel_search.hpp"

namespace sandglass {
namespace {

constexpr uint64_t runs_nearby = 400;

/// The earliest run that breaks the same case of an invariant as one of `wanted`.
std::optional<uint64_t> run_showing(const SearchResult& searched, const SearchResult& wanted,
                                    bool same_path) {
  std::optional<uint64_t> earliest;
  for (const auto& [site, groups] : searched.violations) {
    const bool is_wanted = std::ranges::any_of(wanted.violations, [&, &found = site](const auto& each) {
      return same_path ? each.first.has_route_of(found) : each.first.invariant == found.invariant;
    });
    for (const auto& [faults, group] : groups) {
      for (const ViolationGroup::Example& example : group.examples) {
        if (is_wanted) earliest = std::min(earliest.value_or(example.run), example.run);
      }
    }
  }
  return earliest;
}

/// Model 1 took for granted what are now settings.
void deploy_as_then(Scenario& scenario) {
  if (scenario.provider->has(Trait::Adapter) || !scenario.provider->has(Trait::Handles)) return;
  scenario.config.emplace(eager_start_key, true);
  const BackendInfo& backend = info(scenario.backend);
  if (!backend.has(BackendTrait::Ports) || backend.has(BackendTrait::SharedDisk)) return;
  scenario.config.emplace(service_type_key, "NodePort");
  scenario.config.emplace(shared_home_key, false);
}

}  // namespace

bool find_again(WorkerPool& workers, Campaign& campaign, std::vector<std::string>& notes) {
  campaign.base.predates_models = false;
  Campaign then = campaign;
  then.base.model = 1;
  const std::vector<SearchResult> exact = search_each(workers, {then, campaign}, 1);
  const SearchResult& shown = exact.front();
  if (shown.violations.empty() || run_showing(exact.back(), shown, true)) return false;

  Campaign nearby = campaign;
  nearby.kind = Campaign::Kind::Neighbourhood;
  deploy_as_then(nearby.base);
  SearchResult searched = search_each(workers, {nearby}, 1).front();
  if (!run_showing(searched, shown, true))
    searched = parallel_search(workers, nearby, {.runs = runs_nearby}, {});
  auto run = run_showing(searched, shown, true);
  if (!run) run = run_showing(searched, shown, false);
  if (!run) {
    notes.push_back(
        "this counterexample rested on an assumption of model 1 that has been corrected: it shows there, and "
        "in none of " +
        std::to_string(runs_nearby) + " runs around it in today's model");
    return false;
  }
  campaign.base = scenario_for(nearby, *run);
  notes.emplace_back(
      "this counterexample is of model 1, and does not replay exactly in today's; this is a run close to it");
  return true;
}

}  // namespace sandglass
