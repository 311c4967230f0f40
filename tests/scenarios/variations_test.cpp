#include "campaign/gate/variations.hpp"

#include <boost/test/unit_test.hpp>

#include "support/runs.hpp"

namespace sandglass::test {
namespace {

std::vector<Time> times_of(const Scenario& scenario) {
  std::vector<Time> times;
  std::ranges::transform(scenario.steps, std::back_inserter(times), &Step::at);
  return times;
}

std::vector<Time> failed_calls_in(const Trace& trace) {
  std::vector<Time> times;
  for (const Event& event : trace.events) {
    const auto* failed = event.as<event::CallFailed>();
    if (failed != nullptr && failed->service == Service::Backend) times.push_back(event.at);
  }
  return times;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(variations)

BOOST_AUTO_TEST_CASE(the_past_is_only_the_callers_that_were_gone_before_the_next_step) {
  const auto others = without_the_past(scenario(R"("steps": [
      {"at": 0, "do": "turn", "on": "A", "thread": "t1", "for": "5s"},
      {"at": "1m", "do": "turn", "on": "A", "thread": "t1", "for": "2m"},
      {"at": "2m", "do": "api-error", "for": "1s"},
      {"at": "9m", "do": "turn", "on": "A", "thread": "t1"}])"));
  BOOST_REQUIRE(others.size() == 1);
  BOOST_TEST((times_of(others.front()) == std::vector{Time{1min}, Time{2min}, Time{9min}}));
}

BOOST_AUTO_TEST_CASE(another_lead_up_leaves_the_steps_of_the_race_where_they_are) {
  const auto others = with_another_lead_up(scenario(R"("steps": [
      {"at": "30s", "do": "turn", "on": "A", "thread": "t1"},
      {"at": "90s", "do": "turn", "on": "A", "thread": "t1"},
      {"at": "91s", "do": "turn", "on": "B", "thread": "t1"}])"));
  BOOST_REQUIRE(others.size() == 2);
  BOOST_TEST((times_of(others[0]) == std::vector{Time{29s}, Time{90s}, Time{91s}}));
  BOOST_TEST((times_of(others[1]) == std::vector{Time{31s}, Time{90s}, Time{91s}}));
}

BOOST_AUTO_TEST_CASE(a_fault_that_waits_for_its_call_follows_it_to_another_time) {
  Native native;
  const Scenario example = scenario(R"("steps": [
      {"at": 0, "do": "turn", "on": "A", "thread": "t1"},
      {"at": "45s", "do": "api-error", "for": "1s"},
      {"at": "45s", "do": "turn", "on": "A", "thread": "t2"}])");
  const Trace& trace = native.simulator.run(example, {.detailed = true});
  const std::vector<Time> failed = failed_calls_in(trace);
  auto others = with_faults_at_their_calls(example, trace);
  BOOST_REQUIRE(!failed.empty());
  BOOST_REQUIRE(others.size() == 1);
  others.front().steps.back().at += 7s;
  const std::vector<Time> later = failed_calls_in(native.simulator.run(others.front()));
  BOOST_REQUIRE(!later.empty());
  BOOST_TEST((abs(later.front() - failed.front() - 7s) < 1s));
}

BOOST_AUTO_TEST_CASE(a_caller_that_waits_for_its_stop_follows_it_to_another_time) {
  Native native;
  const Scenario example = scenario(R"("config": {"idle_timeout": 60}, "steps": [
      {"at": 0, "do": "turn", "on": "A", "thread": "t1"},
      {"at": "200s", "do": "turn", "on": "A", "thread": "t1"}])");
  const auto stop_to_caller = [&](const Scenario& run) {
    const Ledger ledger{run, native.simulator.run(run, {.aftermath = false})};
    return std::pair{ledger.time_of(ledger.incarnations.front().first_stop),
                     ledger.time_of(ledger.callers.back().began)};
  };
  const auto [stop, caller] = stop_to_caller(example);
  auto others = with_steps_after_their_stop(example, native.simulator.run(example), Time{200s});
  BOOST_REQUIRE(others.size() == 1);
  others.front().config["idle_timeout"] = 240.0;
  const auto [later_stop, later_caller] = stop_to_caller(others.front());
  BOOST_TEST((later_stop > caller));
  BOOST_TEST((later_caller - later_stop == caller - stop));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
