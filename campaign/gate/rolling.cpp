#include "campaign/gate/rolling.hpp"

#include <algorithm>

#include "campaign/workers/interruption.hpp"

namespace sandglass {
namespace {

constexpr uint64_t rolling_hours = 20;
constexpr uint64_t runs_on_one_tree = 200;

bool shows_on_one_tree(WorkerPool& workers, const Campaign& mixed, const Finding& found) {
  Campaign alone{.kind = Campaign::Kind::Neighbourhood,
                 .base = counterexample_of(found),
                 .seed = mixed.seed,
                 .profile = mixed.profile,
                 .only_invariants = {found.site.invariant}};
  alone.base.own_settings = mixed.base.own_settings;
  for (Step& step : alone.base.steps) step.tree.clear();
  for (const uint64_t runs : {uint64_t{1}, runs_on_one_tree}) {
    for (const bool runs_base : {true, false}) {
      alone.base.runs_base = runs_base;
      const SearchResult searched = parallel_search(workers, alone, {.runs = runs});
      if (std::ranges::any_of(searched.violations,
                              [&](const auto& seen) { return seen.first.is_race_of(found.site); }))
        return true;
    }
  }
  return false;
}

}  // namespace

void add_rolling_deploy(WorkerPool& workers, const Campaign& paired, const SessionOptions& options,
                        Result& result) {
  Campaign mixed = paired;
  mixed.against.reset();
  mixed.rolling = true;
  CheckSession both{workers, options};
  both.knows_coverage = false;
  const auto runs = static_cast<uint64_t>(result.stats.runs);
  both.search(mixed, {.runs = std::min(runs, rolling_hours)});
  mixed.strategy = "guided";
  if (runs > rolling_hours) both.search(mixed, {.runs = runs - rolling_hours});
  both.conclude();
  if (!both.result.error.empty()) {
    result.error = "in a rolling deploy: " + both.result.error;
    return;
  }
  for (const Finding& found : both.result.findings) {
    if (shows_on_one_tree(workers, mixed, found)) continue;
    std::erase_if(result.findings, [&](const Finding& other) { return other.id == found.id; });
    Finding& finding = result.findings.emplace_back(found);
    finding.change = interrupted() ? "undecided" : "new";
    finding.summary += ", while old and new gateways run side by side";
  }
  result.search_seconds += both.result.search_seconds;
  result.notes.push_back("a rolling deploy was searched too, in " + count_of(both.result.stats.runs, "run"));
}

}  // namespace sandglass
