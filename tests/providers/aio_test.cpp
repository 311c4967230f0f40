#include "model/basics/names.hpp"
#include "scenarios/format/library.hpp"
#include "scenarios/search/search.hpp"
#include "support/properties.hpp"
#include "support/runs.hpp"

namespace sandglass::test {
namespace {

bool has_kill(const Broken& broken) {
  return std::ranges::any_of(
      broken, [](const std::string& name) { return name.find("-kill/") != std::string::npos; });
}

Campaign steady_with_redis(std::vector<std::string> faults) {
  Campaign campaign{.base = {}, .profile = Profile::Steady, .only_faults = std::move(faults)};
  campaign.base.config["ownership.type"] = "redis";
  return campaign;
}

/// Whether the steps break `what` only when the guard is off.
void check_guard(const std::string& guard, const std::string& what, const std::string& members) {
  Native native;
  Scenario guarded = scenario(members);
  BOOST_TEST(native.broken(guarded).empty(), "with " << guard << ": " << join(native.broken(guarded), " "));
  guarded.without = {guard};
  BOOST_TEST(native.broken(guarded).contains(what),
             "without " << guard << ": " << join(native.broken(guarded), " "));
}

const std::string redis = R"("config": {"replicas": 1, "ownership": {"type": "redis"}}, )";

}  // namespace

BOOST_AUTO_TEST_SUITE(native_aio)

RC_BOOST_PROP(nothing_is_killed_while_the_store_remembers_and_no_gateway_dies_mid_stop, ()) {
  Native native;
  Campaign campaign = steady_with_redis({"stall", "slow-stop", "slow-start", "container-dies"});
  campaign.base.backend = *rc::gen::element(Backend::Docker, Backend::Provisioner);
  RC_ASSERT(!has_kill(native.broken(any_scenario(campaign))));
}

RC_BOOST_PROP(nothing_is_killed_by_crashes_and_restarts_if_stops_are_prompt, ()) {
  Native native;
  RC_ASSERT(!has_kill(native.broken(any_scenario(steady_with_redis({"crash", "shutdown"})))));
}

BOOST_AUTO_TEST_CASE(gateways_that_keep_leases_in_memory_kill_each_others_sandboxes) {
  Native native;
  Campaign campaign{
      .base = {}, .only_faults = {"none"}, .only_invariants = {"no-cross-instance-kill"}, .gateways = 2};
  campaign.base.config["ownership.type"] = "memory";
  BOOST_TEST(!search(native.simulator, campaign, 0, 20).violations.empty());
}

BOOST_AUTO_TEST_CASE(the_stale_owner_needs_its_flush) {
  Native native;
  Scenario race = load_scenario("stale-owner");
  BOOST_TEST(native.broken(race).contains("no-cross-instance-kill/in-use"));
  std::erase_if(race.steps, [](const Step& step) { return is_fault(step.action); });
  BOOST_TEST(
      search(native.simulator, {.kind = Campaign::Kind::Searched, .base = race}, 0, 200).violations.empty());
}

BOOST_AUTO_TEST_CASE(the_claim_keeps_an_eviction_off_a_peers_turn) {
  check_guard("claim-before-destroy", "no-cross-instance-kill/in-use", redis + R"("steps": [
    {"at": 0, "do": "turn", "on": "A", "thread": "t1"}, {"at": 10, "do": "turn", "on": "B", "thread": "t1", "for": 60},
    {"at": 15, "do": "turn", "on": "A", "thread": "t2"}])");
}

BOOST_AUTO_TEST_CASE(the_marker_keeps_a_peer_from_a_stopping_sandbox) {
  check_guard("teardown-marker", "no-cross-instance-kill/mid-stop", redis + R"("steps": [
    {"at": 0, "do": "turn", "on": "A", "thread": "t1"}, {"at": 10, "do": "turn", "on": "A", "thread": "t2"},
    {"at": 11, "do": "turn", "on": "B", "thread": "t1", "for": 5}])");
}

BOOST_AUTO_TEST_CASE(the_health_check_replaces_a_dead_sandbox) {
  const std::string steps = redis + R"("steps": [{"at": 0, "do": "turn", "on": "A", "thread": "t1"},
    {"at": 10, "do": "container-dies", "thread": "t1"}, {"at": 20, "do": "turn", "on": "A", "thread": "t1"}])";
  check_guard("health-check", "no-dead-handout/died", steps);
  check_guard("health-check", "recovers/keeps-failing", steps);
}

BOOST_AUTO_TEST_CASE(reconciliation_reaps_what_a_crash_leaves) {
  check_guard("reconciliation", "no-leak/sandbox",
              redis + R"("choices": {"t1/late-follow-up/1": 1}, "steps": [
    {"at": 0, "do": "turn", "on": "A", "thread": "t1"}, {"at": 10, "do": "crash", "on": "A", "for": 5},
    {"at": 30, "do": "turn", "on": "A", "thread": "t2"}])");
}

BOOST_AUTO_TEST_CASE(clients_are_closed) {
  check_guard("close-client", "no-leak/client",
              R"("steps": [{"at": 0, "do": "turn", "on": "A", "thread": "t1"}])");
}

BOOST_AUTO_TEST_CASE(eviction_keeps_to_the_replicas) {
  check_guard("replica-eviction", "capacity-bound/not-evicted", redis + R"("steps": [
    {"at": 0, "do": "turn", "on": "A", "thread": "t1"}, {"at": 10, "do": "turn", "on": "A", "thread": "t2"}])");
}

BOOST_AUTO_TEST_CASE(threads_whose_ids_collide_do_not_share_a_sandbox) {
  // SHA-256 of "default:" and either name begins with the same 16 digits.
  Scenario colliding = scenario(R"("steps": [{"at": 0, "do": "turn", "on": "A", "thread": "93b21afd212a719c"},
    {"at": 10, "do": "turn", "on": "A", "thread": "73feb870f2f01022"}])");
  Native native;
  BOOST_TEST(broken_in(colliding, native.simulator.run(colliding, {.aftermath = false})).empty());
  colliding.without = {"identity-check"};
  BOOST_TEST(native.broken(colliding).contains("tenant-isolation/shared"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
