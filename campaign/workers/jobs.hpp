#pragma once

#include "campaign/gate/reaping.hpp"
#include "campaign/gate/trial.hpp"
#include "campaign/search/budget.hpp"
#include "campaign/workers/scenario_fields.hpp"
#include "logs/learning.hpp"
#include "logs/matcher.hpp"
#include "scenarios/search/exhaustive.hpp"
#include "scenarios/search/search.hpp"
#include "scenarios/search/sweep.hpp"
#include "scenarios/shrink/shrinker.hpp"

// What the parent asks of its workers, as JSON.
namespace sandglass {

/// Answered with a `SearchResult`.
struct SearchJob {
  Campaign campaign;
  uint64_t first = 0;  ///< counted within the shard
  uint64_t count = 0;
  Shard shard{};
  double seconds = Budget{}.seconds;  ///< a series of a slow provider can take minutes
};

/// Answered with `Explored`.
struct ExploreJob {
  Exploration exploration;
  uint64_t branch = 0;
  Budget budget;
};

/// Answered with a `Match`.
struct MatchJob {
  Guess from;
  Scenario written;  ///< the settings in its config stay as they are
  uint64_t seed = 0;
  uint64_t runs = 0;
};

/// Answered with a list of `LogMessage`.
struct LearnJob {
  Campaign campaign;
  std::vector<LoggingCall> calls;
};

/// Answered with a `Finding`, or null if no example shows the site.
struct ExplainJob {
  Site site;
  std::vector<Scenario> examples;  ///< the one to shrink, and then spares
  bool shrink = true;
  Scenario pinned;                      ///< shrinking keeps the settings in its config
  std::optional<OtherSide> holds_on{};  ///< if set, shrinking keeps to scenarios that hold there
  Effort effort = Effort::Full;
  bool is_shrunk = false;  ///< already
};

SANDGLASS_FIELDS(OtherSide::Pinned, config, own_settings)
SANDGLASS_FIELDS(Place, function, statement)
SANDGLASS_FIELDS(OtherSide, has_own_tree, here, there, pairing, aliases, places_there, places_here)
SANDGLASS_FIELDS(SwitchPoint, place, weight)
SANDGLASS_FIELDS(Steering, changed, frontier, switch_points, runs, reached, leads, any_fault, any_caller)

template <class Visit>
void fields(const Visit& visit, Campaign& campaign) {
  visit("kind", campaign.kind);
  visit("base", campaign.base);
  visit("seed", campaign.seed);
  visit("profile", campaign.profile);
  visit("only_faults", campaign.only_faults);
  visit("only_invariants", campaign.only_invariants);
  visit("gateways", campaign.gateways);
  visit("caller_pinned", campaign.caller_pinned);
  visit("strategy", campaign.strategy);
  visit("fail_fast_unless", campaign.fail_fast_unless);
  visit.optional("rolling", campaign.rolling);
  visit.optional("costed_runs", campaign.costed_runs);
  visit.optional("keeps_config", campaign.keeps_config);
  visit.optional("keeps_overlaps", campaign.keeps_overlaps);
  visit.optional("moves_far", campaign.moves_far);
  visit.optional("against", campaign.against);
  visit.optional("steering", campaign.steering);
}

SANDGLASS_FIELDS(SearchJob, campaign, first, count, shard, seconds)
SANDGLASS_FIELDS(Shard, number, of)

template <class Visit>
void fields(const Visit& visit, ExploreJob& job) {
  visit("campaign", job.exploration.campaign);
  visit("bound", job.exploration.bound);
  visit("branch", job.branch);
  visit("runs", job.budget.runs);
  visit("seconds", job.budget.seconds);
}

template <class Visit>
void fields(const Visit& visit, Explored& explored) {
  visit("survey", explored.searched);
  visit("branches", explored.branches);
  visit("complete", explored.complete);
}

SANDGLASS_FIELDS(Cue, choice, owner, at, value)
SANDGLASS_FIELDS(Guess, scenario, cues)
SANDGLASS_FIELDS(MatchJob, from, written, seed, runs)
SANDGLASS_FIELDS(LoggingCall, file, is_warning, literals)
SANDGLASS_FIELDS(LearnJob, campaign, calls)
SANDGLASS_FIELDS(Match, guess, pinned, score, in_order, exact, runs, doubt, possible_harm)
SANDGLASS_FIELDS(ExplainJob, site, examples, shrink, pinned, holds_on, effort, is_shrunk)
SANDGLASS_FIELDS(ViolationGroup::Example, size, run, scenario)
SANDGLASS_FIELDS(ViolationGroup, count, examples)

template <class Visit>
void fields(const Visit& visit, SearchResult::Breakdown& breakdown) {
  visit("run", breakdown.run);
  visit("message", breakdown.message);
  visit("scenario", breakdown.scenario);
  visit.optional("is_spin", breakdown.is_spin);
}

SANDGLASS_FIELDS(Margin, narrowest, widest, was_true, was_false)

template <class Visit>
void fields(const Visit& visit, PairedRuns& paired) {
  visit("there", paired.there);
  visit("costs_there", paired.costs_there);
  visit("only_here", paired.only_here);
  visit("only_there", paired.only_there);
  visit("differing", paired.differing);
  visit("broken", paired.broken);
  visit("why_broken", paired.why_broken);
  visit("reached", paired.reached);
  visit("leads", paired.leads);
  visit.optional("margins", paired.margins);
  visit.optional("blinded", paired.blinded);
}

SANDGLASS_FIELDS(LoadedCode::File, module, is_installed)
SANDGLASS_FIELDS(LoadedCode, files, reached_at_import)
SANDGLASS_FIELDS(SweptRun, key, rank, scenario)
SANDGLASS_FIELDS(Reaping, has_reaped, has_timer, seconds, left, keeps_used)
SANDGLASS_FIELDS(TrialJob, site, example, like, may_have_moved, shrinks, known_mistakes)
SANDGLASS_FIELDS(Trial, is_own, example, runs, here, there, blamed, kin_there, is_simplest)

template <class Visit>
void fields(const Visit& visit, SearchResult& searched) {
  visit("stats", searched.stats);
  visit("sightings", searched.violations);
  visit("expected_errors_seen", searched.expected_errors_seen);
  visit("whole_runs", searched.whole_runs);
  visit("never_came", searched.never_came);
  visit("failed_fast", searched.failed_fast);
  visit("cpu_seconds", searched.cpu_seconds);
  visit("breakdown", searched.breakdown);
  visit.optional("costs", searched.costs);
  visit.optional("spins", searched.spins);
  visit.optional("runs_lost", searched.runs_lost);
  visit.optional("paired", searched.paired);
  visit.optional("loaded", searched.loaded);
}

}  // namespace sandglass
