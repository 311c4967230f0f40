#include "campaign/gate/trial.hpp"

#include <boost/test/unit_test.hpp>

#include "scenarios/search/pairing.hpp"
#include "support/runs.hpp"

namespace sandglass::test {
namespace {

/// A subagent releases t1's sandbox, and t2's turn evicts it. With leases in Redis, the outage would refuse
/// that turn.
Trial try_eviction(const Config& there, bool may_have_moved) {
  Native native;
  const Scenario example = scenario(R"("config": {"replicas": 1, "ownership": {"type": "memory"}}, "steps": [
      {"at": 0, "do": "turn", "on": "A", "thread": "t1", "for": "1m", "subagents": 2, "async": true},
      {"when": {"event": "releases"}, "after": "100ms", "do": "turn", "on": "A", "thread": "t2"},
      {"when": {"event": "releases"}, "do": "redis-outage", "for": "20s"}])");
  const SideOfRun run{{example, native.simulator.run(example)}, {"no-self-kill"}, true};
  BOOST_REQUIRE(!run.harms.empty());
  Campaign like{.base = example};
  like.against = OtherSide{.here = {example.config, {}}, .there = {there, {}}};
  return try_on_both(native.simulator, nullptr,
                     {run.harms.front().site, example, like, may_have_moved, false});
}

Config with_redis() {
  return {{"replicas", 1.0}, {"ownership.type", "redis"}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(trials)

BOOST_AUTO_TEST_CASE(a_rare_harm_is_old_if_both_sides_do_it_with_a_fault_less) {
  BOOST_TEST(!try_eviction(with_redis(), true).is_own);
}

BOOST_AUTO_TEST_CASE(a_harm_that_the_search_met_far_more_often_has_no_such_excuse) {
  const Trial trial = try_eviction(with_redis(), false);
  BOOST_TEST(trial.is_own);
  BOOST_TEST(trial.here > 0);
}

BOOST_AUTO_TEST_CASE(a_rare_harm_that_the_other_side_never_does_is_this_sides_own) {
  BOOST_TEST(try_eviction({{"replicas", 3.0}, {"ownership.type", "memory"}}, true).is_own);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
