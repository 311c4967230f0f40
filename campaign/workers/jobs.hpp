#pragma once

#include "campaign/gate/trial.hpp"
#include "campaign/search/budget.hpp"
#include "campaign/workers/scenario_fields.hpp"
#include "logs/learning.hpp"
#include "logs/matcher.hpp"
#include "scenarios/search/exhaustive.hpp"
#include "scenarios/search/search.hpp"
#include "scenarios/shrink/shrinker.hpp"

// What the parent asks of its workers, as JSON.
namespace sandglass {

/// Answered with a `SearchResult`.
struct SearchJob {
  Campaign campaign;
  uint64_t first = 0;  ///< counted within the shard
  uint64_t count = 0;
  Shard shard{};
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

template <class Visit>
void fields(const Visit& visit, OtherSide::Pinned& pinned) {
  visit("config", pinned.config);
  visit("own_settings", pinned.own_settings);
}

template <class Visit>
void fields(const Visit& visit, OtherSide& side) {
  visit("has_own_tree", side.has_own_tree);
  visit("here", side.here);
  visit("there", side.there);
  visit("pairing", side.pairing);
}

template <class Visit>
void fields(const Visit& visit, Steering& steering) {
  visit("changed", steering.changed);
  visit("runs", steering.runs);
  visit("reached", steering.reached);
  visit("leads", steering.leads);
  visit("any_fault", steering.any_fault);
  visit("any_caller", steering.any_caller);
}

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

template <class Visit>
void fields(const Visit& visit, SearchJob& job) {
  visit("campaign", job.campaign);
  visit("first", job.first);
  visit("count", job.count);
  visit("shard", job.shard);
}

template <class Visit>
void fields(const Visit& visit, Shard& shard) {
  visit("number", shard.number);
  visit("of", shard.of);
}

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

template <class Visit>
void fields(const Visit& visit, Cue& cue) {
  visit("choice", cue.choice);
  visit("owner", cue.owner);
  visit("at", cue.at);
  visit("value", cue.value);
}

template <class Visit>
void fields(const Visit& visit, Guess& guess) {
  visit("scenario", guess.scenario);
  visit("cues", guess.cues);
}

template <class Visit>
void fields(const Visit& visit, MatchJob& job) {
  visit("from", job.from);
  visit("written", job.written);
  visit("seed", job.seed);
  visit("runs", job.runs);
}

template <class Visit>
void fields(const Visit& visit, LoggingCall& call) {
  visit("file", call.file);
  visit("is_warning", call.is_warning);
  visit("literals", call.literals);
}

template <class Visit>
void fields(const Visit& visit, LearnJob& job) {
  visit("campaign", job.campaign);
  visit("calls", job.calls);
}

template <class Visit>
void fields(const Visit& visit, Match& match) {
  visit("guess", match.guess);
  visit("pinned", match.pinned);
  visit("score", match.score);
  visit("in_order", match.in_order);
  visit("exact", match.exact);
  visit("runs", match.runs);
  visit("doubt", match.doubt);
  visit("possible_harm", match.possible_harm);
}

template <class Visit>
void fields(const Visit& visit, ExplainJob& job) {
  visit("site", job.site);
  visit("examples", job.examples);
  visit("shrink", job.shrink);
  visit("pinned", job.pinned);
  visit("holds_on", job.holds_on);
  visit("effort", job.effort);
  visit("is_shrunk", job.is_shrunk);
}

template <class Visit>
void fields(const Visit& visit, ViolationGroup::Example& example) {
  visit("size", example.size);
  visit("run", example.run);
  visit("scenario", example.scenario);
}

template <class Visit>
void fields(const Visit& visit, ViolationGroup& violations) {
  visit("count", violations.count);
  visit("examples", violations.examples);
}

template <class Visit>
void fields(const Visit& visit, SearchResult::Breakdown& breakdown) {
  visit("run", breakdown.run);
  visit("message", breakdown.message);
  visit("scenario", breakdown.scenario);
  visit.optional("is_spin", breakdown.is_spin);
}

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
}

template <class Visit>
void fields(const Visit& visit, LoadedCode::File& file) {
  visit("module", file.module);
  visit("is_installed", file.is_installed);
}

template <class Visit>
void fields(const Visit& visit, LoadedCode& loaded) {
  visit("files", loaded.files);
  visit("reached_at_import", loaded.reached_at_import);
}

template <class Visit>
void fields(const Visit& visit, TrialJob& job) {
  visit("site", job.site);
  visit("example", job.example);
  visit("like", job.like);
  visit("may_have_moved", job.may_have_moved);
  visit("shrinks", job.shrinks);
  visit("known_mistakes", job.known_mistakes);
}

template <class Visit>
void fields(const Visit& visit, Trial& trial) {
  visit("is_own", trial.is_own);
  visit("example", trial.example);
  visit("runs", trial.runs);
  visit("here", trial.here);
  visit("there", trial.there);
  visit("blamed", trial.blamed);
  visit("kin_there", trial.kin_there);
}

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
