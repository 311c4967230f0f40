// How a comparison varies the gateways of the scenarios that it builds on.
#include <boost/test/unit_test.hpp>

#include "scenarios/search/strategies/strategy.hpp"
#include "support/runs.hpp"

namespace sandglass::test {
namespace {

constexpr uint64_t tries = 40;

/// How many gateways the first run of each series has, if that is a lead with one.
std::set<size_t> gateways_of_leads(const std::string& store, int pinned) {
  Native native;
  const Scenario lead = scenario(R"("config": {"ownership": {"type": ")" + store + R"("}}, "steps": [
      {"at": 0, "do": "start", "on": "A"}, {"at": 30, "do": "turn", "on": "A", "thread": "t1"}])");
  const Campaign campaign{
      .base = scenario(R"("steps": [])"), .gateways = pinned, .steering = {.leads = {lead}}};
  std::set<size_t> counts;
  for (uint64_t series = 0; series < tries; ++series) {
    RunOptions options;
    counts.insert(gateways_of(make_steered(campaign, series, native.simulator)->next(options)).size());
  }
  return counts;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(varied_gateways)

BOOST_AUTO_TEST_CASE(a_lead_gets_a_peer_only_where_a_drawn_scenario_could_have_one) {
  BOOST_TEST((gateways_of_leads("redis", 0) == std::set<size_t>{1, 2}));
  BOOST_TEST((gateways_of_leads("redis", 1) == std::set<size_t>{1}));
  BOOST_TEST((gateways_of_leads("memory", 0) == std::set<size_t>{1}));
}

BOOST_AUTO_TEST_CASE(a_gateway_that_shuts_down_sometimes_stays_away) {
  Native native;
  const Scenario lead = scenario(R"("config": {"ownership": {"type": "redis"}}, "steps": [
      {"at": 0, "do": "start", "on": "A"}, {"at": 0, "do": "start", "on": "B"},
      {"at": 10, "do": "shutdown", "on": "B", "for": "5s"},
      {"at": 60, "do": "turn", "on": "A", "thread": "t1"}])");
  const Campaign campaign{.base = scenario(R"("steps": [])"),
                          .steering = {.leads = {lead}, .any_fault = true}};
  const auto strategy = make_steered(campaign, 0, native.simulator);
  RunOptions options;
  strategy->next(options);
  strategy->learn({lead, native.simulator.run(lead, options)}, false);
  std::set<bool> comes_back;
  for (uint64_t run = 0; run < tries; ++run) {
    for (const Step& step : strategy->next(options).steps) {
      if (step.action == Action::Shutdown && step.at == Time{10s}) comes_back.insert(step.lasts.has_value());
    }
  }
  BOOST_TEST((comes_back == std::set{false, true}));
}

BOOST_AUTO_TEST_CASE(far_from_a_counterexample_gateways_no_longer_tick_together) {
  Campaign around{.kind = Campaign::Kind::Neighbourhood,
                  .base = scenario(R"("steps": [
      {"at": 0, "do": "start", "on": "A"}, {"at": 0, "do": "start", "on": "B"},
      {"at": 30, "do": "turn", "on": "A", "thread": "t1"}])"),
                  .moves_far = true};
  int both_moved = 0;
  for (uint64_t run = 1; run <= tries; ++run) {
    const Scenario far = scenario_for(around, run);
    const auto is_early_start = [](const Step& step) {
      return step.action == Action::Start && step.at < Time{1s};
    };
    both_moved += std::ranges::none_of(far.steps, is_early_start) ? 1 : 0;
  }
  BOOST_TEST(both_moved > 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
