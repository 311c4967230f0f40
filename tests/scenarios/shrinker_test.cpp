#include "scenarios/shrink/shrinker.hpp"

#include "model/basics/names.hpp"
#include "scenarios/format/library.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "support/properties.hpp"
#include "support/runs.hpp"

namespace sandglass::test {
namespace {

const Invariant& no_kill() {
  return find_named(invariants(), "invariant", "no-cross-instance-kill");
}

std::optional<Site> first_kill(Native& native, const Scenario& played) {
  const Ledger ledger{played, native.simulator.run(played)};
  const Judgement kills = judge(no_kill(), ledger);
  return kills.violations.empty() ? std::nullopt
                                  : std::optional{site_of(kills.violations.front(), ledger.trace)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(scenarios_and_shrinking)

RC_BOOST_PROP(a_shrunk_scenario_is_smaller_and_breaks_at_the_same_site_from_its_file, ()) {
  Native native;
  Campaign campaign{.base = {}, .profile = Profile::Steady, .gateways = 3};
  campaign.base.config = {{"ownership.type", "memory"}, {"replicas", 1.0}};
  const Scenario drawn = any_scenario(campaign);
  const auto site = first_kill(native, drawn);
  RC_PRE(site.has_value());

  const Scenario shrunk = shrink(native.simulator, no_kill(), *site, drawn, campaign.base.config).value();
  RC_ASSERT(shrunk.steps.size() <= drawn.steps.size());
  RC_ASSERT(includes(faults_in(drawn), faults_in(shrunk)));
  RC_ASSERT(number_or(shrunk.config, "replicas", 0) == 1);
  const Scenario reread = parse_scenario(format_scenario(shrunk), "shrunk");
  RC_ASSERT(violation_at(no_kill(), *site, Ledger{reread, native.simulator.run(reread)}).has_value());
}

BOOST_AUTO_TEST_CASE(shrinking_strips_what_a_race_does_not_need_and_rounds_the_rest) {
  Native native;
  Scenario padded = load_scenario("stale-owner");
  padded.choices = Choices{5, {}};
  for (Step& step : padded.steps) step.at += 123ms;
  padded.steps.push_back({.at = Time{5s}, .action = Action::Turn, .on = "C", .thread = "t9", .lasts = 77s});
  padded.steps.push_back({.at = Time{20s}, .action = Action::Crash, .on = "C"});
  sort_steps(padded);
  const Scenario shrunk =
      shrink(native.simulator, no_kill(), first_kill(native, padded).value(), padded, {}).value();
  BOOST_TEST(join(faults_in(shrunk), " ") == "redis-flush");
  BOOST_TEST(gateways_of(shrunk).size() == 2U);
  BOOST_TEST(shrunk.steps.size() <= 5U);
  BOOST_TEST((shrunk.choices == Choices{}));
  for (const Step& step : shrunk.steps) BOOST_TEST((step.at.time_since_epoch() % 1s == 0s));
}

BOOST_AUTO_TEST_CASE(a_late_race_is_cut_from_its_hour) {
  Native native;
  Scenario late = load_scenario("stale-owner");
  late.choices.emplace();
  const size_t needed = late.steps.size();
  for (Step& step : late.steps) step.at += 50min;
  late.steps.push_back({.at = Time{5s}, .action = Action::Turn, .on = "C", .thread = "t9"});
  sort_steps(late);
  ShrinkState state{native.simulator, no_kill(), first_kill(native, late).value(), late, 100};
  shrink_structure(state);
  BOOST_TEST(state.scenario().steps.size() <= needed);
  BOOST_TEST((state.violated_at() < Time{16min}));
}

BOOST_AUTO_TEST_CASE(a_refused_candidate_is_not_run_again) {
  Native native;
  Scenario race = load_scenario("stale-owner");
  race.choices.emplace();
  ShrinkState state{native.simulator, no_kill(), first_kill(native, race).value(), race, 100};
  const auto only_first_step = [](Scenario& scenario) { scenario.steps.resize(1); };
  BOOST_TEST(!state.try_change(only_first_step));
  // Any run would overwrite this trace.
  const Trace& trace = state.rerun();
  const uint64_t digest = trace.digest;
  BOOST_TEST(!state.try_change(only_first_step));
  BOOST_TEST(trace.digest == digest);
}

RC_BOOST_PROP(any_generated_scenario_survives_its_file, ()) {
  Campaign campaign{.base = {}, .profile = Profile::Hostile};
  campaign.base.provider = &providers()[any_between<size_t>(0, providers().size() - 1)];
  campaign.base.backend = campaign.base.provider->default_backend;
  const Scenario drawn = any_scenario(campaign);
  RC_ASSERT(parse_scenario(format_scenario(drawn), "drawn") == drawn);
}

RC_BOOST_PROP(any_duration_survives_its_text, (int32_t microseconds, uint8_t minutes)) {
  for (const Duration duration : {Duration{microseconds}, Duration{minutes * 1min}}) {
    RC_ASSERT(parse_duration(format_duration(duration)) == duration);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
