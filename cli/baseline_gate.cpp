#include "cli/baseline_gate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "campaign/gate/entries.hpp"
#include "campaign/gate/gate.hpp"
#include "campaign/gate/git.hpp"
#include "campaign/workers/interruption.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"
#include "cli/sides.hpp"
#include "model/results/cause.hpp"
#include "sim/run/callers.hpp"

namespace sandglass {
namespace {

/// Why the code cannot serve one caller with nothing else going on; or nothing. A baseline of such code would
/// accept that every caller fails, and so be green for good.
std::optional<std::string> why_it_cannot_serve(WorkerPool& workers, const Campaign& like) {
  Campaign one_turn{.kind = Campaign::Kind::Searched, .base = like.base};
  one_turn.base.steps = {{.action = like.base.provider->application->callers.steps.front().action,
                          .on = gateway_name(0),
                          .thread = "t1"}};
  const SearchResult searched = search_each(workers, {one_turn}, 1).front();
  if (interrupted()) return std::nullopt;
  if (searched.breakdown) return searched.breakdown->message;
  const Stats& stats = searched.stats;
  if (stats.total().failed + stats.total().refused > 0)
    return stats.errors.empty() ? "it failed" : "it failed with " + stats.errors.begin()->first;
  const bool has_sandboxes = info(like.base.backend).has(BackendTrait::Managed);
  if (has_sandboxes && stats.judged.at("tenant-isolation") == 0) return "its command reached no sandbox";
  return std::nullopt;
}

/// The flags for `commit` and for this tree, if the baseline was written by this search.
std::optional<Sides> sides_for_commit(const std::string& commit, const Baseline& baseline,
                                      const Options& options, const WorkerPool& workers, const Campaign& like,
                                      Result& result) {
  const std::string head = options.checkout.empty() ? workers.checkout().string() : options.checkout;
  const auto tree = tree_at(head, commit);
  if (!tree && baseline.commit.empty()) return std::nullopt;
  if (!tree) {
    result.notes.push_back(fmt::format(
        "the baseline's commit {:.9} is not in this repository, so only its entries say what is old",
        baseline.commit));
    return std::nullopt;
  }
  Sides sides = sides_of_trees(options, *tree, head);
  sides.base.python = sides.head.python = workers.python();
  Campaign then = like;
  if (sides.base.config != sides.head.config) then.base = generated_campaign(sides.base, true, {}).base;
  // What other flags or a config from elsewhere have brought would show on the commit too.
  if (baseline.search != search_hash(then)) return std::nullopt;
  // A merge has its flags from its shards.
  for (Options* side : {&sides.base, &sides.head}) {
    if (options.command != "merge") break;
    if (side->adapter.empty()) side->provider = like.base.provider->name;
    side->backend = info(like.base.backend).name;
    side->profile = profiles()[static_cast<size_t>(like.profile)].name;
    side->faults = like.only_faults;
    side->gateways = like.gateways;
  }
  return sides;
}

/// What the search found is old, unless its run on the commit says otherwise. The change is then searched as
/// `diff` does. A commit that the baseline does not name may have more than was accepted, and so clears
/// nothing.
void compare_with_commit(const std::string& revision, Baseline baseline, const Options& options, Sides sides,
                         const Campaign& like, Result& result) {
  constexpr uint64_t most_runs = 1000;
  const std::string commit = "commit " + revision.substr(0, 9);
  sides.base.strategy = sides.head.strategy = "";
  // Each shard would make the same runs, so the first makes them for all.
  const bool is_later_shard = !options.shard.empty() && !options.shard.starts_with("1/");
  const uint64_t runs = is_later_shard ? 1 : std::min(static_cast<uint64_t>(result.stats.runs), most_runs);
  ComparisonOptions how = comparison_options(sides.head, {.runs = runs});
  how.verdicts = {commit, "this tree", how.session.shrinks, false};
  how.compares_costs = false;
  for (const Finding& finding : result.findings)
    how.examples.push_back(replay_of(counterexample_of(finding), {}, like).base);
  for (Scenario& example : how.examples) example.own_settings = like.base.own_settings;

  Baseline no_entries;
  Comparison comparison = compare(sides, no_entries, how);
  check_nothing_ran_outside(comparison, sides, revision);
  Result& compared = comparison.result;
  result.error = compared.error;
  result.changed_functions = compared.changed_functions;
  result.search_seconds += compared.search_seconds;
  std::ranges::move(compared.notes, std::back_inserter(result.notes));
  if (!result.error.empty() || interrupted()) return;
  if (!is_later_shard) result.doubt = compared.doubt;

  std::erase_if(result.findings, [&](const Finding& finding) {
    return std::ranges::count(compared.findings, finding.site, &Finding::site) > 0 ||
           (!finding.known && comparison.charged.contains(finding.site));
  });
  for (Finding& finding : result.findings) {
    const auto is_its = [&](const Baseline::Entry& entry) {
      return entry.id == finding.id || entry.cause == finding.cause;
    };
    const bool has_returned = std::ranges::any_of(baseline.entries, [&](const Baseline::Entry& entry) {
      return entry.fixed && entry.id == finding.id;
    });
    if (finding.known || has_returned || baseline.commit.empty()) continue;
    const auto kin = std::ranges::find_if(baseline.entries, is_its);
    finding.known = true;
    finding.reason =
        kin != baseline.entries.end()
            ? kin->reason
            : fmt::format("the baseline's {} has it too, and its search had not yet met it", commit);
    if (kin == baseline.entries.end())
      result.notes.push_back(
          fmt::format("not in the baseline, but not new: {} {}", finding.cause, finding.id));
  }
  std::ranges::move(compared.findings, std::back_inserter(result.findings));
  std::set<std::string> listed;
  for (const Baseline::Entry& entry : baseline.entries) {
    if (!entry.fixed) listed.insert(entry.cause);
  }
  name_new_causes(result.findings, std::move(listed));
  for (Finding& finding : result.findings) finding.change.clear();
  tell_ids_apart(result.findings);
}

}  // namespace

void hold_against(Baseline baseline, const Options& options, WorkerPool& workers, const Campaign& like,
                  Result& result) {
  tell_ids_apart(result.findings);
  const bool is_check = like.kind == Campaign::Kind::Generated;
  const bool is_whole_search =
      is_check && !options.baseline.empty() && !options.fail_fast && options.shard.empty();
  const bool can_run = result.error.empty() && !interrupted();
  if (can_run) {
    renew_old_entries(workers, like, baseline);
    follow_renames(workers, like, result, baseline);
  }
  if (const auto why =
          can_run && is_check && options.update_baseline ? why_it_cannot_serve(workers, like) : std::nullopt)
    result.error = "no baseline is written for code that cannot serve one caller with no fault: " + *why;
  const bool records_search = options.update_baseline && is_whole_search;
  if (records_search) {
    baseline.commit = workers.hosts_guest() ? commit_of(workers.checkout()) : "";
    baseline.search = search_hash(like);
  }
  apply_baseline(baseline,
                 {is_whole_search ? &like.base : nullptr, options.invariants,
                  options.update_baseline ? options.baseline : "", options.reason,
                  records_search && options.invariants.empty()},
                 result);
  if (!can_run || !is_check || options.update_baseline) return;

  std::string commit = workers.hosts_guest() ? baseline.commit : "";
  if (workers.hosts_guest() && commit.empty() && !baseline.search.empty())
    commit = commit_that_wrote(options.baseline);
  const auto sides =
      commit.empty() ? std::nullopt : sides_for_commit(commit, baseline, options, workers, like, result);
  if (sides) {
    workers.rest();
    compare_with_commit(commit, baseline, options, *sides, like, result);
  }
  if ((!sides || baseline.commit.empty()) && baseline.is_outdated &&
      std::ranges::any_of(result.findings, is_new)) {
    result.notes.push_back(
        fmt::format("an earlier release wrote this baseline, and this one finds more. If your code has not "
                    "changed since, accept that with: {} --update-baseline",
                    command_as_typed(options)));
  }
}

}  // namespace sandglass
