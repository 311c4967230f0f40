#include "scenarios/search/exhaustive.hpp"

#include <boost/test/unit_test.hpp>

#include "model/basics/names.hpp"
#include "support/runs.hpp"

namespace sandglass::test {
namespace {

struct Seen {
  std::set<std::string> outcomes;  ///< sites that broke, and errors that callers saw
  int64_t runs = 0;
  bool complete = true;
};

Seen explore_all(const Exploration& exploration, uint64_t most_runs = 1'000'000) {
  Native native;
  Seen seen;
  for (uint64_t branch = 0, branches = 0; branch <= branches; ++branch) {
    const Explored explored =
        explore(native.simulator, exploration, branch, [&](uint64_t runs) { return runs < most_runs; });
    branches = explored.branches;
    for (const auto& [site, violations] : explored.searched.violations)
      seen.outcomes.insert(site.invariant + "/" + site.kind + "/" + join(site.path, ">"));
    for (const auto& [error, count] : explored.searched.stats.errors) seen.outcomes.insert(error);
    seen.runs += explored.searched.stats.runs;
    seen.complete = seen.complete && explored.complete;
  }
  return seen;
}

Exploration of(const std::string& members, std::vector<std::string> faults, int bound) {
  Exploration exploration{{.kind = Campaign::Kind::Searched, .base = scenario(members)}, bound};
  exploration.campaign.only_faults = std::move(faults);
  return exploration;
}

/// Returns what both found.
std::string same_as_brute_force(Exploration exploration) {
  const Seen reduced = explore_all(exploration);
  exploration.skips_independent = false;
  const Seen brute = explore_all(exploration);
  BOOST_TEST((reduced.complete && brute.complete));
  BOOST_TEST(reduced.outcomes == brute.outcomes, boost::test_tools::per_element());
  BOOST_TEST(reduced.runs < brute.runs);
  return join(reduced.outcomes, " ");
}

const char* const eviction_meets_a_peer =
    R"("config": {"replicas": 1, "idle_timeout": 0, "ownership": {"type": "redis"}},
  "steps": [{"at": "0s", "do": "turn", "on": "A", "thread": "t1"},
            {"at": "10s", "do": "turn", "on": "A", "thread": "t2"},
            {"at": "10s", "do": "turn", "on": "B", "thread": "t1", "for": "8s"}])";

const char* const upload_meets_a_release = R"("config": {"idle_timeout": 0, "thread_data_mounts": false},
  "steps": [{"at": "0s", "do": "turn", "on": "A", "thread": "t1"},
            {"at": "10s", "do": "turn", "on": "A", "thread": "t1"},
            {"at": "11s", "do": "upload", "on": "A", "thread": "t1"}])";

}  // namespace

BOOST_AUTO_TEST_SUITE(exhaustive_search)

BOOST_AUTO_TEST_CASE(it_places_faults_as_brute_force_does) {
  const std::string found =
      same_as_brute_force(of(eviction_meets_a_peer, {"redis-flush", "container-dies", "redis-outage"}, 1));
  BOOST_TEST(found.find("no-cross-instance-kill/mid-stop") != std::string::npos, found);
}

BOOST_AUTO_TEST_CASE(it_orders_steps_as_brute_force_does) {
  const std::string found = same_as_brute_force(of(upload_meets_a_release, {}, 2));
  BOOST_TEST(found.find("acquire-then-get") != std::string::npos, found);
}

BOOST_AUTO_TEST_CASE(it_is_not_complete_if_it_was_cut_short) {
  BOOST_TEST(!explore_all(of(eviction_meets_a_peer, {"redis-flush"}, 2), 3).complete);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
