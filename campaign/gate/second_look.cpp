#include "campaign/gate/second_look.hpp"

#include <fmt/core.h>

#include "campaign/gate/blame.hpp"
#include "campaign/gate/changed_functions.hpp"
#include "campaign/gate/trials.hpp"
#include "campaign/search/check_session.hpp"
#include "campaign/search/find_again.hpp"
#include "campaign/search/parallel_search.hpp"
#include "campaign/workers/interruption.hpp"
#include "model/results/cause.hpp"

namespace sandglass {

void renew_old_entries(WorkerPool& workers, const Campaign& like, Baseline& baseline) {
  for (Baseline::Entry& entry : baseline.entries) {
    if (entry.fixed || !entry.scenario || !entry.scenario->is_outdated ||
        !entry.concerns(like.base, like.only_invariants))
      continue;
    const auto found = find_again(workers, replay_of(*entry.scenario, {}, like), entry.site);
    if (!found) continue;
    entry.site = found->site;
    entry.cause = cause_key(entry.site);
    entry.scenario->steps = found->scenario.steps;
    entry.scenario->choices = found->scenario.choices;
    entry.scenario->is_outdated = false;
  }
}

void follow_renames(WorkerPool& workers, const Campaign& like, const Result& result, Baseline& baseline) {
  std::vector<Baseline::Entry*> unseen;
  std::vector<Campaign> replays;
  for (Baseline::Entry& entry : baseline.entries) {
    if (entry.fixed || !entry.scenario || !entry.concerns(like.base, like.only_invariants)) continue;
    const auto is_its_route = [&](const Finding& finding) { return finding.site == entry.site; };
    const auto may_be_renamed = [&](const Finding& finding) {
      return is_same_race(entry.site, finding.site) && baseline.accepting(finding) == nullptr;
    };
    if (std::ranges::any_of(result.findings, is_its_route) ||
        std::ranges::none_of(result.findings, may_be_renamed))
      continue;
    unseen.push_back(&entry);
    replays.push_back(replay_of(*entry.scenario, entry.site.invariant, like));
  }
  const std::vector<SearchResult> searches = search_each(workers, replays, 1);
  for (size_t index = 0; index < unseen.size(); ++index) {
    Baseline::Entry& entry = *unseen[index];
    const auto& shown = searches[index].violations;
    const auto renamed = std::ranges::find_if(shown, [&](const auto& seen) {
      return seen.first.kind == entry.site.kind && is_same_race(seen.first, entry.site);
    });
    if (shown.contains(entry.site) || renamed == shown.end()) continue;
    entry.site = renamed->first;
    entry.id = finding_id(entry.site, entry.faults);
    if (!entry.cause.empty()) entry.cause = cause_id(entry.site.decision, entry.site.decided_by);
  }
}

void accept_what_was_there(WorkerPool& workers, WorkerPool& at_commit, const Campaign& like,
                           const Baseline& baseline, Result& result) {
  std::vector<Finding*> open;
  for (Finding& finding : result.findings) {
    const bool has_returned = std::ranges::any_of(baseline.entries, [&](const Baseline::Entry& entry) {
      return entry.fixed && (entry.id == finding.id || entry.cause == finding.cause);
    });
    if (is_new(finding) && !has_returned) open.push_back(&finding);
  }
  const std::string commit = "commit " + baseline.commit.substr(0, 9);
  std::vector<Trial> trials;
  try {
    trials = try_on_both({workers, at_commit, {false, like.base, like.base}, like.seed, like.profile},
                         {open.begin(), open.end()});
  } catch (const RunFailure&) {
    result.notes.push_back(fmt::format("the new findings could not be tried on the baseline's {}", commit));
    return;
  }
  for (size_t index = 0; index < open.size() && !interrupted(); ++index) {
    Finding& finding = *open[index];
    finding.evidence = trials[index].in_words("this tree", commit);
    if (trials[index].there == 0 || trials[index].is_beyond_chance) continue;
    finding.known = true;
    finding.reason = fmt::format("the baseline's {} has it too, and its search had not yet met it", commit);
    result.notes.push_back(fmt::format("not in the baseline, but not new: {} {}", finding.cause, finding.id));
  }
  if (interrupted()) return;
  const auto covered = [](WorkerPool& pool) {
    return CoveredTree{pool.checkout(), CheckSession{pool, {}}.covered_lines()};
  };
  place_in_changes(workers, like.base, changed_functions(covered(at_commit), covered(workers)),
                   result.findings);
}

}  // namespace sandglass
