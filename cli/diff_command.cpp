#include <fmt/core.h>

#include "cli/inquiry.hpp"
#include "cli/publish.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass {
namespace {

constexpr uint64_t usual_runs = 1000;
/// How many runs near a counterexample a side must pass before the race counts as absent from it.
constexpr uint64_t runs_around = 200;

/// One tree of the two.
struct Side {
  Side(const Options& options, const std::string& checkout, const Campaign& campaign)
      : workers(workers_for(options, checkout, {campaign})), inquiry(options, workers) {}

  std::vector<Finding>& findings() { return inquiry.result.findings; }

  WorkerPool workers;
  Inquiry inquiry;
};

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

/// For each finding, whether `side` has it too: from its own search, in the finding's counterexample, or
/// nearby.
std::vector<bool> also_on(Side& side, const std::vector<Finding>& findings, uint64_t seed) {
  std::vector<bool> present;
  present.reserve(findings.size());
  for (const Finding& finding : findings) present.push_back(has_race(side.findings(), finding));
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
    const std::vector<Survey> surveys = run_small_surveys(side.workers, trials, runs);
    for (size_t trial = 0; trial < trials.size(); ++trial) {
      side.inquiry.note_breakdown(trials[trial], surveys[trial]);
      present[open[trial]] = std::ranges::any_of(surveys[trial].sightings, [&](const auto& seen) {
        return same_case(seen.first, findings[open[trial]].site);
      });
    }
  }
  return present;
}

Result compare(Side& base, Side& head, uint64_t seed) {
  const std::vector<bool> on_base = also_on(base, head.findings(), seed);
  const std::vector<bool> on_head = also_on(head, base.findings(), seed);
  Result result = head.inquiry.result;
  for (size_t index = 0; index < on_base.size(); ++index)
    result.findings[index].change = on_base[index] ? "unchanged" : "new";
  for (size_t index = 0; index < on_head.size(); ++index) {
    Finding finding = base.findings()[index];
    finding.change = on_head[index] ? "unchanged" : "fixed";
    const bool listed =
        on_head[index] && std::ranges::any_of(head.findings(), [&](const Finding& other) {
          return same_case(other.site, finding.site) && includes(finding.faults, other.faults);
        });
    if (!listed) result.findings.push_back(std::move(finding));
  }
  result.base_stats = base.inquiry.result.stats;
  result.search_seconds += base.inquiry.result.search_seconds;
  if (!base.inquiry.result.error.empty()) result.error = "on the base: " + base.inquiry.result.error;
  return result;
}

}  // namespace

ExitCode diff_command(const Options& options) {
  const Stopwatch stopwatch;
  const Baseline baseline = baseline_from(options);
  const Campaign campaign = generated_campaign(options, true, baseline);
  Budget budget = budget_from(options, usual_runs);
  Side base{options, options.base, campaign};
  Side head{options, options.head, campaign};
  check_out_directory(options);

  // With a time budget, the head has half of it, and the base then makes the same runs.
  budget.seconds /= 2;
  head.inquiry.replay_saved(baseline, campaign);
  head.inquiry.search(campaign, budget);
  base.inquiry.replay_saved(baseline, campaign);
  base.inquiry.search(campaign, {.runs = static_cast<uint64_t>(head.inquiry.result.stats.runs)});
  head.inquiry.conclude();
  base.inquiry.conclude();

  // A side that broke down cannot be said to lack a race.
  const bool whole = head.inquiry.result.error.empty() && base.inquiry.result.error.empty();
  Result result = whole ? compare(base, head, options.seed) : head.inquiry.result;
  if (!whole && result.error.empty()) result.error = "on the base: " + base.inquiry.result.error;
  result.subject = describe(campaign, fmt::format("from {} to {}", options.base, options.head));
  apply_baseline(options, baseline, &campaign.base, result);
  return publish(options, std::move(result), stopwatch);
}

}  // namespace sandglass
