#include "campaign/gate/entries.hpp"

#include <algorithm>

#include "campaign/search/find_again.hpp"
#include "campaign/search/parallel_search.hpp"

namespace sandglass {

void renew_old_entries(WorkerPool& workers, const Campaign& like, Baseline& baseline) {
  for (Baseline::Entry& entry : baseline.entries) {
    if (entry.fixed || !entry.scenario || !entry.scenario->is_outdated ||
        !entry.concerns(like.base, like.only_invariants))
      continue;
    const auto found = find_again(workers, replay_of(*entry.scenario, {}, like), entry.site, entry.id);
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
      return (entry.site.is_race_of(finding.site) || finding.site.has_route_of(entry.site)) &&
             baseline.accepting(finding) == nullptr;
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
      return seen.first.kind == entry.site.kind &&
             (seen.first.is_race_of(entry.site) ||
              (baseline.is_outdated && seen.first.has_route_of(entry.site)));
    });
    if (shown.contains(entry.site) || renamed == shown.end()) continue;
    entry.site = renamed->first;
    entry.id = finding_id(entry.site, entry.faults);
    if (!entry.cause.empty()) entry.cause = cause_id(entry.site.decision, entry.site.decided_by);
  }
  for (Baseline::Entry& entry : baseline.entries) {
    const auto shown = std::ranges::find(result.findings, entry.site, &Finding::site);
    if (shown != result.findings.end()) entry.decided_in = shown->diagnosis.decided_in;
  }
}

}  // namespace sandglass
