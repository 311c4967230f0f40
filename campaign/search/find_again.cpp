#include "campaign/search/find_again.hpp"

#include <fmt/core.h>

#include "campaign/search/parallel_search.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass {

std::optional<FoundAgain> find_again(WorkerPool& workers, Campaign replay, const Site& wanted,
                                     const std::string& id) {
  replay.kind = Campaign::Kind::Neighbourhood;
  replay.base.is_outdated = false;
  if (!wanted.invariant.empty()) replay.only_invariants = {wanted.invariant};
  SearchResult searched;
  for (const uint64_t runs : {uint64_t{1}, runs_around_outdated / 10, runs_around_outdated}) {
    searched = parallel_search(workers, replay, {.runs = runs}, {.so_far = std::move(searched)});
    std::set<std::tuple<bool, bool, uint64_t, Site>> shown;
    for (const auto& [site, groups] : searched.violations) {
      for (const auto& [struck, group] : groups) {
        for (const ViolationGroup::Example& example : group.examples)
          shown.emplace(!id.empty() && finding_id(site, faults_in(replay.base)) != id,
                        site.kind != wanted.kind, example.run, site);
      }
    }
    if (shown.empty()) continue;
    const auto& [other_route, other_kind, run, site] = *shown.begin();
    if (other_route && runs < runs_around_outdated) continue;
    return FoundAgain{scenario_for(replay, run), site, run == 0};
  }
  return std::nullopt;
}

std::optional<std::string> renew_if_outdated(WorkerPool& workers, Campaign& replay,
                                             const std::filesystem::path& file) {
  if (!replay.base.is_outdated) return std::nullopt;
  const std::string invariant = invariant_in_title(replay.base);
  if (!invariant.empty() && !replay.only_invariants.empty() && !contains(replay.only_invariants, invariant))
    return std::nullopt;
  const std::string name = file.stem();
  const bool is_id = name.size() == finding_id({}, {}).size() &&
                     name.find_first_not_of("0123456789abcdef") == std::string::npos;
  auto found = find_again(workers, replay, {invariant, {}, {}}, is_id ? name : "");
  constexpr std::string_view origin =
      "the first release made this counterexample, with other fakes and callers";
  if (!found) return fmt::format("{}. It shows in none of {} runs around it", origin, runs_around_outdated);
  if (found->is_exact) return std::nullopt;
  replay.base = std::move(found->scenario);
  return fmt::format("{}. It no longer replays exactly; this is a run close to it", origin);
}

}  // namespace sandglass
