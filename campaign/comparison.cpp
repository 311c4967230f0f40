#include "campaign/comparison.hpp"

#include <algorithm>

#include "model/basics/names.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass {
namespace {

/// How many runs near a counterexample a side must pass before the race counts as absent from it.
constexpr uint64_t runs_around = 200;

/// A renamed or moved function changes a path, so a race is taken to be the same if the same counterexample
/// breaks the same case of the same invariant.
bool same_case(const Site& one, const Site& other) {
  return one.invariant == other.invariant && one.kind == other.kind;
}

bool has_race(const std::vector<Finding>& findings, const Finding& race) {
  return std::ranges::any_of(findings, [&](const Finding& other) {
    return other.site == race.site && includes(race.faults, other.faults);
  });
}

enum class OwnSearch : bool { Ignored, Counts };

/// For each finding, whether `side` has it too: from its own search, in the finding's counterexample, or
/// nearby.
std::vector<bool> also_on(CheckSession& side, const std::vector<Finding>& findings, uint64_t seed,
                          OwnSearch own = OwnSearch::Counts) {
  std::vector<bool> present;
  present.reserve(findings.size());
  for (const Finding& finding : findings)
    present.push_back(own == OwnSearch::Counts && has_race(side.result.findings, finding));
  for (const uint64_t runs : {uint64_t{1}, runs_around}) {
    std::vector<size_t> open;
    std::vector<Campaign> trials;
    for (size_t index = 0; index < findings.size(); ++index) {
      if (present[index]) continue;
      open.push_back(index);
      trials.push_back({.kind = Campaign::Kind::Neighbourhood,
                        .base = parse_scenario(findings[index].scenario, findings[index].id),
                        .seed = seed,
                        .only_invariants = {findings[index].site.invariant}});
    }
    const std::vector<SearchResult> searches = search_each(side.workers(), trials, runs);
    for (size_t trial = 0; trial < trials.size(); ++trial) {
      side.note_breakdown(trials[trial], searches[trial]);
      present[open[trial]] = std::ranges::any_of(searches[trial].violations, [&](const auto& seen) {
        return same_case(seen.first, findings[open[trial]].site);
      });
    }
  }
  return present;
}

Result compare(CheckSession& base, CheckSession& head, uint64_t seed) {
  const std::vector<bool> on_base = also_on(base, head.result.findings, seed);
  const std::vector<bool> on_head = also_on(head, base.result.findings, seed);
  Result result = head.result;
  for (size_t index = 0; index < on_base.size(); ++index)
    result.findings[index].change = on_base[index] ? "unchanged" : "new";
  for (size_t index = 0; index < on_head.size(); ++index) {
    Finding finding = base.result.findings[index];
    finding.change = on_head[index] ? "unchanged" : "fixed";
    const bool listed =
        on_head[index] && std::ranges::any_of(head.result.findings, [&](const Finding& other) {
          return same_case(other.site, finding.site) && includes(finding.faults, other.faults);
        });
    if (!listed) result.findings.push_back(std::move(finding));
  }
  result.base_stats = base.result.stats;
  result.search_seconds += base.result.search_seconds;
  if (!base.result.error.empty()) result.error = "on the base: " + base.result.error;
  return result;
}

}  // namespace

Result compare_trees(CheckSession& base, CheckSession& head, const Campaign& campaign,
                     const Baseline& baseline, Budget budget) {
  // With a time budget, the head has half of it, and the base then makes the same runs.
  budget.seconds /= 2;
  head.replay_saved(baseline, campaign);
  head.search(campaign, budget);
  base.replay_saved(baseline, campaign);
  base.search(campaign, {.runs = static_cast<uint64_t>(head.result.stats.runs)});
  head.conclude();
  base.conclude();

  // A side that broke down cannot be said to lack a race.
  const bool whole = head.result.error.empty() && base.result.error.empty();
  Result result = whole ? compare(base, head, campaign.seed) : head.result;
  if (!whole && result.error.empty()) result.error = "on the base: " + base.result.error;
  return result;
}

void add_rolling_deploy(CheckSession& base, CheckSession& head, CheckSession& both, const Campaign& mixed,
                        Result& result) {
  both.search(mixed, {.runs = static_cast<uint64_t>(head.result.stats.runs)});
  both.conclude();
  if (!both.result.error.empty()) {
    result.error = "in a rolling deploy: " + both.result.error;
    return;
  }
  // A worker that has one tree runs it on every gateway.
  const std::vector<Finding>& found = both.result.findings;
  const std::vector<bool> on_base = also_on(base, found, mixed.seed, OwnSearch::Ignored);
  const std::vector<bool> on_head = also_on(head, found, mixed.seed, OwnSearch::Ignored);
  for (size_t index = 0; index < found.size(); ++index) {
    if (on_base[index] || on_head[index]) continue;
    std::erase_if(result.findings, [&](const Finding& other) { return other.id == found[index].id; });
    Finding& finding = result.findings.emplace_back(found[index]);
    finding.change = "new";
    finding.summary += ", while old and new gateways run side by side";
  }
  result.search_seconds += both.result.search_seconds;
  result.notes.push_back("a rolling deploy was searched too, in " + count_of(both.result.stats.runs, "run"));
}

}  // namespace sandglass
