#pragma once

#include "cli/budget.hpp"
#include "reports/json_fields.hpp"
#include "scenarios/exhaustive.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/logs/matcher.hpp"
#include "scenarios/search.hpp"

// What the parent asks of its workers, as JSON.
namespace sandglass {

template <>
inline Json encode(const Scenario& value) {
  return format_scenario(value);
}

template <>
inline void decode(const Json& json, Scenario& value) {
  value = parse_scenario(json.get<std::string>(), "a worker's scenario");
}

/// Answered with a `Survey`.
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
  Scenario from;
  Scenario written;  ///< the settings in its config stay as they are
  uint64_t seed = 0;
  uint64_t runs = 0;
};

/// Answered with a `Finding`, or null if no example shows the site.
struct ExplainJob {
  Site site;
  std::vector<Scenario> examples;  ///< the one to shrink, and then spares
  bool shrink = true;
  Scenario pinned;  ///< shrinking keeps the settings in its config
};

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
  visit("survey", explored.survey);
  visit("branches", explored.branches);
  visit("complete", explored.complete);
}

template <class Visit>
void fields(const Visit& visit, MatchJob& job) {
  visit("from", job.from);
  visit("written", job.written);
  visit("seed", job.seed);
  visit("runs", job.runs);
}

template <class Visit>
void fields(const Visit& visit, Match& match) {
  visit("scenario", match.scenario);
  visit("score", match.score);
  visit("in_order", match.in_order);
  visit("exact", match.exact);
  visit("runs", match.runs);
}

template <class Visit>
void fields(const Visit& visit, ExplainJob& job) {
  visit("site", job.site);
  visit("examples", job.examples);
  visit("shrink", job.shrink);
  visit("pinned", job.pinned);
}

template <class Visit>
void fields(const Visit& visit, Sightings::Example& example) {
  visit("size", example.size);
  visit("run", example.run);
  visit("scenario", example.scenario);
}

template <class Visit>
void fields(const Visit& visit, Sightings& sightings) {
  visit("count", sightings.count);
  visit("examples", sightings.examples);
}

template <class Visit>
void fields(const Visit& visit, Survey::Breakdown& breakdown) {
  visit("run", breakdown.run);
  visit("message", breakdown.message);
  visit("scenario", breakdown.scenario);
}

template <class Visit>
void fields(const Visit& visit, Survey& survey) {
  visit("stats", survey.stats);
  visit("sightings", survey.sightings);
  visit("expected_errors_seen", survey.expected_errors_seen);
  visit("whole_runs", survey.whole_runs);
  visit("never_came", survey.never_came);
  visit("failed_fast", survey.failed_fast);
  visit("cpu_seconds", survey.cpu_seconds);
  visit("breakdown", survey.breakdown);
  visit.optional("spins", survey.spins);
  visit.optional("runs_lost", survey.runs_lost);
}

}  // namespace sandglass
