#include "campaign/gate/comparison.hpp"

#include <algorithm>

#include "campaign/gate/blame.hpp"
#include "campaign/gate/changed_functions.hpp"
#include "campaign/gate/trials.hpp"
#include "campaign/search/scouting.hpp"
#include "campaign/workers/interruption.hpp"
#include "model/basics/names.hpp"
#include "model/results/cause.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// One-hour runs for comparing costs: the first number, and the second if that leaves them in doubt.
constexpr uint64_t paired_hours = 20;
constexpr uint64_t most_paired_hours = 80;
constexpr uint64_t most_costed_runs = 4096;

struct Searches {
  SearchResult base;
  SearchResult head;
};

std::vector<ChangedFunction> changes_between(const Side& base, const Side& head) {
  WorkerPool& before = base.session.workers();
  WorkerPool& after = head.session.workers();
  if (before.checkout() == after.checkout() || interrupted()) return {};
  return changed_functions({before.checkout(), base.session.covered_lines()},
                           {after.checkout(), head.session.covered_lines()});
}

/// With a time budget, the head has half of it, and the base then makes the same runs.
Searches search_both(const Side& base, const Side& head, Budget budget, Searches so_far = {}) {
  budget.seconds /= 2;
  SearchResult after = head.session.make_runs(head.campaign, budget, {.so_far = std::move(so_far.head)});
  SearchResult before = base.session.make_runs(
      base.campaign, {.runs = static_cast<uint64_t>(after.stats.runs)}, {.so_far = std::move(so_far.base)});
  return {std::move(before), std::move(after)};
}

void add_both(const Side& base, const Side& head, const Searches& searched, bool shrink = true) {
  head.session.add(head.campaign, searched.head, shrink);
  base.session.add(base.campaign, searched.base, shrink);
}

Searches compare_costs(Side base, Side head, const ComparisonOptions& options) {
  base.campaign.costed_runs = head.campaign.costed_runs = most_costed_runs;
  const Budget whole = options.budget;
  const auto part = [&](uint64_t runs) { return Budget{std::min(whole.runs, runs), whole.seconds / 4}; };
  Searches searched = search_both(base, head, options.aims ? part(paired_hours) : whole);
  if (options.aims && !are_costs_clear(searched.base, searched.head, options.limits))
    searched = search_both(base, head, part(most_paired_hours), std::move(searched));
  add_both(base, head, searched);
  return searched;
}

/// A search may miss a narrow race that is known: on the base, so that its fix goes unnoticed, or on the
/// head, where it has come back.
void try_known_races(const Side& base, const Side& head, Budget budget) {
  if (!base.session.result.error.empty() || !head.session.result.error.empty()) return;
  const Searches library{try_library(base.session.workers(), base.campaign),
                         try_library(head.session.workers(), head.campaign)};
  const auto only_in = [](SearchResult ours, const SearchResult& theirs) {
    std::erase_if(ours.violations, [&](const auto& seen) { return runs_showing(theirs, seen.first) > 0; });
    return ours;
  };
  add_both(base, head, {only_in(library.base, library.head), only_in(library.head, library.base)}, false);
  Campaign scouted = base.campaign;
  scouted.strategy = "mix";
  const Budget part =
      budget.is_timed() ? Budget{.seconds = budget.seconds / 5} : Budget{.runs = budget.runs / 2};
  base.session.add(base.campaign, scout(base.session.workers(), scouted, scouting_budget(part)));
}

OtherSide seen_from(const Side& side, const Side& other) {
  const bool has_own_tree = side.session.workers().checkout() != other.session.workers().checkout();
  return {has_own_tree, side.campaign.base, other.campaign.base};
}

/// Whether the base breaks as the head does in each of the head's examples.
bool base_shares_violations(const Side& base, const Side& head, const SearchResult& of_head) {
  const OtherSide there = seen_from(head, base);
  std::vector<const Site*> sites;
  std::vector<Campaign> replays;
  for (const auto& [site, groups] : of_head.violations) {
    for (const auto& [struck, group] : groups) {
      for (const ViolationGroup::Example& example : group.examples) {
        sites.push_back(&site);
        replays.push_back({.kind = Campaign::Kind::Searched,
                           .base = there.moved(scenario_of(head.campaign, example.run, example.scenario)),
                           .only_invariants = {site.invariant}});
      }
    }
  }
  const std::vector<SearchResult> searches = search_each(base.session.workers(), replays, 1);
  return std::ranges::equal(searches, sites, [](const SearchResult& searched, const Site* site) {
    return runs_showing(searched, *site) > 0;
  });
}

bool are_alike(const Searches& searched) {
  return searched.base.stats.digest == searched.head.stats.digest;
}

/// Only the head's runs can show a new cause. The base's would mostly repeat them, unless the sides differ.
Searches search_sparing_base(const Side& base, const Side& head, Budget budget) {
  Searches searched = search_both(base, head, {.runs = strategy_of(head.campaign).series_length});
  if (!are_alike(searched) || !std::ranges::all_of(changes_between(base, head), &ChangedFunction::reached))
    return search_both(base, head, budget, std::move(searched));
  searched.head = head.session.make_runs(head.campaign, budget, {.so_far = std::move(searched.head)});
  if (searched.head.ends_search() || !base_shares_violations(base, head, searched.head))
    return search_both(base, head, budget, std::move(searched));
  head.session.result.notes.emplace_back(
      "the base did just what the head did in every run that both made, so it made fewer. To look harder for "
      "a "
      "fix of a rare race, give --runs");
  return searched;
}

void search_around_changes(Side base, Side head, Budget budget, bool spares_base) {
  std::vector<std::string> focus;
  for (const ChangedFunction& changed : changes_between(base, head)) focus.push_back(own_name(changed));
  for (Campaign* campaign : {&base.campaign, &head.campaign}) {
    campaign->strategy = "guided";
    campaign->costed_runs = 0;
    campaign->focus = focus;
  }
  const Stats paired_before = base.session.result.stats;
  const Stats paired_after = head.session.result.stats;
  add_both(base, head,
           spares_base ? search_sparing_base(base, head, budget) : search_both(base, head, budget));
  // Each side went its own way in those runs, so their costs cannot be set side by side.
  for (const auto& [side, paired] : {std::pair{&base, &paired_before}, std::pair{&head, &paired_after}}) {
    side->session.result.stats.measures = paired->measures;
    side->session.result.stats.errors = paired->errors;
  }
}

/// What one side's searches saw of a cause, whatever its routes.
struct Sightings {
  int64_t count = 0;
  std::vector<FaultNames> struck;
};

std::map<std::string, Sightings> by_cause(const FindingCollector& collector) {
  std::map<std::string, Sightings> causes;
  for (const auto& [site, groups] : collector.sites()) {
    Sightings& seen = causes[cause_key(site)];
    for (const FindingCollector::Group& group : groups) {
      seen.count += group.count;
      seen.struck.push_back(group.struck);
    }
  }
  return causes;
}

/// Runs on the other side each violating run whose cause that side's own search does not account for, and
/// marks those that hold there.
void mark_what_differs(const Side& side, const Side& other) {
  FindingCollector& collector = side.session.collector();
  const auto ours = by_cause(collector);
  auto theirs = by_cause(other.session.collector());
  const OtherSide there = seen_from(side, other);
  std::vector<std::pair<const Site*, FindingCollector::Example*>> tried;
  std::vector<Campaign> replays;
  for (auto& [site, groups] : collector.sites()) {
    const Sightings& known = theirs[cause_key(site)];
    constexpr double worth_a_look = 0.001;
    const int64_t count = ours.at(cause_key(site)).count;
    const bool is_more_frequent =
        count > 2 * known.count && chance_of_split(count, known.count) < worth_a_look;
    for (FindingCollector::Group& group : groups) {
      const bool is_accounted_for = std::ranges::any_of(known.struck, [&](const FaultNames& faults) {
        return demand_of(faults) <= demand_of(group.struck);
      });
      for (FindingCollector::Example& example : group.examples) {
        if (is_accounted_for && !is_more_frequent && !example.saved) continue;
        tried.emplace_back(&site, &example);
        replays.push_back({.kind = Campaign::Kind::Searched,
                           .base = there.moved(collector.scenario_of(example)),
                           .only_invariants = {site.invariant}});
      }
    }
  }
  const std::vector<SearchResult> searches = search_each(other.session.workers(), replays, 1);
  for (size_t index = 0; index < tried.size(); ++index) {
    other.session.note_breakdown(replays[index], searches[index]);
    tried[index].second->holds_on_other_side = runs_showing(searches[index], *tried[index].first) == 0;
  }
}

/// Gives each finding of `side` its change: `if_its_own`, or "unchanged".
void settle_changes(const Side& side, const Side& other, const std::string& if_its_own,
                    const std::map<std::string, Sightings>& seen_there) {
  std::vector<Finding>& findings = side.session.result.findings;
  std::vector<const Finding*> open;
  for (const Finding& finding : findings) {
    if (finding.change == "undecided") open.push_back(&finding);
  }
  const std::vector<Trial> trials =
      try_on_both({side.session.workers(), other.session.workers(), seen_from(side, other),
                   side.campaign.seed, side.campaign.profile},
                  open);
  if (interrupted()) return;
  std::set<std::string> settled;
  for (size_t index = 0; index < open.size(); ++index) {
    if (trials[index].is_beyond_chance) settled.insert(open[index]->cause);
  }
  auto trial = trials.begin();
  for (Finding& finding : findings) {
    if (finding.change != "undecided") continue;
    // A race too narrow for any rate to tell is this side's own if nothing at all shows it on the other.
    const bool is_unheard_of = trial->there == 0 && (!seen_there.contains(cause_key(finding.site)) ||
                                                     settled.contains(finding.cause));
    finding.change = trial->is_beyond_chance || is_unheard_of ? if_its_own : "unchanged";
    finding.evidence = if_its_own == "new" ? trial->in_words("the head", "the base")
                                           : trial->in_words("the base", "the head");
    ++trial;
  }
}

void compare_findings(const Side& base, const Side& head, bool shrinks_unchanged) {
  const auto on_base = by_cause(base.session.collector());
  const auto on_head = by_cause(head.session.collector());
  mark_what_differs(head, base);
  mark_what_differs(base, head);
  head.session.conclude({.against = seen_from(head, base), .shrinks_shared = shrinks_unchanged});
  base.session.conclude({.against = seen_from(base, head), .tells_shared = false});
  if (!head.session.result.error.empty() || !base.session.result.error.empty()) return;
  settle_changes(head, base, "new", on_base);
  settle_changes(base, head, "fixed", on_head);
}

}  // namespace

Result compare_sides(const Side& base, const Side& head, const Baseline& baseline,
                     ComparisonOptions options) {
  head.session.replay_saved(baseline, head.campaign);
  base.session.replay_saved(baseline, base.campaign);
  const Budget whole = options.budget;
  const Searches paired = compare_costs(base, head, options);
  if (const auto made = static_cast<uint64_t>(paired.head.stats.runs); options.aims && whole.runs > made) {
    search_around_changes(base, head, {whole.runs - made, whole.seconds / 2},
                          options.may_spare_base && are_alike(paired));
    try_known_races(base, head, whole);
  }
  const std::vector<ChangedFunction> changed = changes_between(base, head);

  // A side that broke down or was cut short cannot be said to lack a race.
  const auto is_whole = [&] {
    return head.session.result.error.empty() && base.session.result.error.empty() && !interrupted();
  };
  head.session.collect_coverage();
  head.session.knows_coverage = base.session.knows_coverage = false;
  if (is_whole()) {
    try {
      compare_findings(base, head, options.shrinks_unchanged);
      place_in_changes(head.session.workers(), head.campaign.base, changed, head.session.result.findings);
    } catch (const RunFailure& failure) {
      head.session.result.error = failure.what();
    }
  } else {
    head.session.conclude({.shrinks = false});
    for (Finding& finding : head.session.result.findings) finding.change = "undecided";
  }

  Result result = head.session.result;
  for (const Finding& finding : base.session.result.findings) {
    const bool is_listed = std::ranges::count(result.findings, finding.cause, &Finding::cause) > 0;
    if (finding.change == "fixed" || (finding.change == "unchanged" && !is_listed))
      result.findings.push_back(finding);
  }
  result.base_stats = base.session.result.stats;
  result.search_seconds += base.session.result.search_seconds;
  result.changed_functions = changed;
  if (is_whole()) result.cost_rises = cost_rises(paired.base, paired.head, options.limits);
  if (result.error.empty() && !base.session.result.error.empty())
    result.error = "on the base: " + base.session.result.error;
  return result;
}

void add_rolling_deploy(const Side& base, const Side& head, CheckSession& both, Result& result) {
  Campaign mixed = head.campaign;
  mixed.rolling = true;
  const auto runs = static_cast<uint64_t>(head.session.result.stats.runs);
  both.search(mixed, {.runs = std::min(runs, paired_hours)});
  mixed.strategy = "guided";
  if (runs > paired_hours) both.search(mixed, {.runs = runs - paired_hours});
  both.conclude();
  if (!both.result.error.empty()) {
    result.error = "in a rolling deploy: " + both.result.error;
    return;
  }
  for (const Finding& found : both.result.findings) {
    Campaign alone{.kind = Campaign::Kind::Neighbourhood,
                   .base = counterexample_of(found),
                   .seed = mixed.seed,
                   .profile = mixed.profile,
                   .only_invariants = {found.site.invariant}};
    for (Step& step : alone.base.steps) step.tree.clear();
    const auto shows_on = [&](const Side& side, uint64_t tries) {
      const SearchResult searched = parallel_search(side.session.workers(), alone, {.runs = tries});
      return runs_showing(searched, found.site) > 0;
    };
    constexpr uint64_t runs_around = 200;
    if (shows_on(base, 1) || shows_on(head, 1) || shows_on(base, runs_around) || shows_on(head, runs_around))
      continue;
    std::erase_if(result.findings, [&](const Finding& other) { return other.id == found.id; });
    Finding& finding = result.findings.emplace_back(found);
    finding.change = interrupted() ? "undecided" : "new";
    finding.summary += ", while old and new gateways run side by side";
  }
  result.search_seconds += both.result.search_seconds;
  result.notes.push_back("a rolling deploy was searched too, in " + count_of(both.result.stats.runs, "run"));
}

}  // namespace sandglass
