#include <boost/test/unit_test.hpp>

#include "history.hpp"

// What a hold is, and where each invariant draws its line.
namespace sandglass::test::traces {

BOOST_FIXTURE_TEST_SUITE(oracle, History)

BOOST_AUTO_TEST_CASE(a_hold_that_ends_before_the_stop_lands_is_no_victim) {
  const CallerId caller = hold(b, t1);
  const EventId stop = send_stop();
  add(b, caller, CallerEnded{true, {}});
  land(stop);
  BOOST_TEST(broken() == "");
}

BOOST_AUTO_TEST_CASE(a_gateway_that_shuts_down_holds_nothing) {
  hold(b, t1);
  add(b, {}, GatewayChanged{GatewayState::Stopping});
  land(send_stop());
  BOOST_TEST(broken() == "");
}

BOOST_AUTO_TEST_CASE(a_hold_with_a_call_in_flight_is_never_dormant) {
  start_call(a, t1);
  trace.end += 601s;
  land(send_stop());
  BOOST_TEST(broken() == "no-self-kill/in-use");
}

BOOST_AUTO_TEST_CASE(what_the_platform_ends_is_no_kill_but_must_not_be_handed_out) {
  hold(b, t1);
  add({}, {}, Ended{box, EndCause::Died, {}});
  BOOST_TEST(broken() == "");
  hold(a, t1);
  BOOST_TEST(broken() == "no-dead-handout/died");
}

BOOST_AUTO_TEST_CASE(reaching_another_threads_sandbox_breaks_isolation_and_is_no_hold) {
  add(b, start_call(b, t2), RequestLanded{Request::Command, box});
  land(send_stop());
  BOOST_TEST(broken() == "tenant-isolation/shared");
}

BOOST_AUTO_TEST_CASE(a_running_sandbox_may_not_be_dropped_under_its_holder) {
  const CallerId caller = hold(a, t1);
  add({}, {},
      LeaseChanged{trace.add_text("owner:1"), {}, LeaseCause::Lost, LeaseState::Vacant, trace.add_text("1")});
  add(a, caller, Got{false, false});
  BOOST_TEST(broken() == "acquire-then-get/dropped");
}

BOOST_AUTO_TEST_CASE(the_audit_finds_sandboxes_leases_and_clients) {
  add(a, {},
      LeaseChanged{trace.add_text("owner:2"), trace.add_text("own:A"), LeaseCause::Written, LeaseState::Held,
                   trace.add_text("2")});
  add(a, {}, ClientOpened{ClientId{0}, port});
  BOOST_TEST(broken() == "");
  add({}, {}, PhaseBegan{Phase::Audit});
  BOOST_TEST(broken() == "no-leak/client no-leak/lease no-leak/sandbox");
}

BOOST_AUTO_TEST_CASE(a_chain_of_waits_is_no_deadlock_until_it_closes) {
  add(a, {}, Waiting{TaskId{2}, {}, {}}, TaskId{1});
  add(a, {}, Waiting{TaskId{3}, {}, {}}, TaskId{2});
  BOOST_TEST(broken() == "");
  add(a, {}, Waiting{TaskId{1}, {}, {}}, TaskId{3});
  BOOST_TEST(broken() == "no-deadlock/cycle");
}

BOOST_AUTO_TEST_CASE(a_download_returns_every_byte_or_raises) {
  const auto download = [&](Downloaded received, bool returns) {
    const CallerId caller = begin(a, t1);
    add(a, caller, MethodBegan{Method::Download});
    add(a, caller, FileServed{10, 1});
    add(a, caller, received);
    add(a, caller, MethodEnded{Method::Download, returns, {}, {}});
  };
  download({10, 1}, true);
  download({5, 2}, false);
  BOOST_TEST(broken() == "");
  download({5, 2}, true);
  download({10, 2}, true);
  BOOST_TEST(broken() == "download-integrity/partial download-integrity/wrong-bytes");
}

BOOST_AUTO_TEST_CASE(an_error_must_have_its_documented_type_and_message) {
  played = scenario(R"("provider": "ragflow-tenki", "steps": [])");
  const auto fail_create = [&](std::string_view type, std::string_view message) {
    const CallerId caller = begin(a, t1);
    add(a, caller, MethodBegan{Method::Acquire});
    add(a, caller, CallFailed{Service::Backend, Status::QuotaExceeded});
    add(a, caller, MethodEnded{Method::Acquire, false, trace.add_text(type), trace.add_text(message)});
  };
  fail_create("RuntimeError", "Tenki quota exceeded: no room");
  BOOST_TEST(broken() == "");
  fail_create("RuntimeError", "Failed to create Tenki sandbox: no room");
  fail_create("QuotaExceededError", "no room");
  BOOST_TEST(broken() == "error-contract/misreported error-contract/unmapped");
}

BOOST_AUTO_TEST_CASE(a_hard_cap_counts_the_sandboxes_of_every_gateway_that_shares_redis) {
  played = scenario(
      R"("provider": "e2b", "config": {"replicas": 1, "ownership": {"type": "redis"}}, "steps": [])");
  const CallerId caller = begin(b, t2);
  add(b, caller, MethodBegan{Method::Acquire});
  add(b, caller, Created{IncarnationId{1}, t2, trace.add_text("box-2")});
  BOOST_TEST(broken() == "capacity-bound/over-limit");
  played.config["ownership.type"] = "memory";
  BOOST_TEST(broken() == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test::traces
