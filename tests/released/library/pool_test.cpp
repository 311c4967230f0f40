#define BOOST_TEST_MODULE pool
#include <boost/test/unit_test.hpp>
// It must come after Boost.Test.
#include <rapidcheck/boost_test.h>

#include <cstdlib>
#include <sandglass/rapidcheck.hpp>

#include "pool.hpp"

namespace example {
namespace {

std::unique_ptr<SandboxProvider> make_pool(const Services& services, const Scenario& /*scenario*/,
                                           std::string_view /*gateway*/) {
  // Run with POOL_RACE=1 to see the property fail.
  return std::make_unique<Pool>(services, std::getenv("POOL_RACE") == nullptr);
}

/// An invariant of our own, judged from the run's record.
void judge_promptness(const Ledger& ledger, Judgement& judgement) {
  for (const MethodRecord& call : ledger.methods) {
    if (call.method != Method::Acquire || !call.ok) continue;
    ++judgement.judged;
    if (ledger.time_of(call.ended) - ledger.time_of(call.began) > 15s)
      judgement.violations.push_back(
          {.kind = "slow", .at = call.ended, .summary = "an acquire took over 15 s"});
  }
}

}  // namespace

RC_BOOST_PROP(no_turn_loses_its_container_to_a_slow_stop, ()) {
  Checker checker{make_pool};
  checker.add_invariant("prompt-acquire", judge_promptness);
  assert_holds(checker, *scenarios({.profile = Profile::Steady, .faults = {"slow-stop"}}));
}

BOOST_AUTO_TEST_CASE(a_slow_start_breaks_our_own_invariant) {
  Checker checker{make_pool};
  checker.add_invariant("prompt-acquire", judge_promptness);
  const auto found = checker.check(from_text(R"({"format": 1, "provider": "custom", "steps": [
    {"at": "0s", "do": "turn", "on": "A", "thread": "t1"},
    {"at": "1m", "do": "slow-start", "takes": "40s"},
    {"at": "2m", "do": "turn", "on": "B", "thread": "t2"}]})"));
  BOOST_TEST_REQUIRE(found.has_value());
  BOOST_TEST(found->invariant == "prompt-acquire");
  BOOST_TEST(found->scenario.steps.size() == 2U);
}

}  // namespace example
