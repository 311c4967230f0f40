#pragma once

#include "reports/json_fields.hpp"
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
  uint64_t first = 0;
  uint64_t count = 0;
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
}

template <class Visit>
void fields(const Visit& visit, SearchJob& job) {
  visit("campaign", job.campaign);
  visit("first", job.first);
  visit("count", job.count);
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
}

template <class Visit>
void fields(const Visit& visit, Survey& survey) {
  visit("stats", survey.stats);
  visit("sightings", survey.sightings);
  visit("expected_errors_seen", survey.expected_errors_seen);
  visit("whole_runs", survey.whole_runs);
  visit("never_came", survey.never_came);
  visit("breakdown", survey.breakdown);
}

}  // namespace sandglass
