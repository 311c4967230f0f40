#include <boost/test/unit_test.hpp>

#include "model/basics/names.hpp"
#include "support/runs.hpp"

// Each invariant, on traces written by hand.
namespace sandglass::test::traces {

using namespace event;  // NOLINT(google-build-using-namespace)

constexpr GatewayId a{0};
constexpr GatewayId b{1};
constexpr ThreadId t1{0};
constexpr ThreadId t2{1};
constexpr IncarnationId box{0};
constexpr Address port{8080};

/// Begins with t1's sandbox running.
struct History {
  History() {
    trace.gateways = {"A", "B"};
    trace.threads = {{"t1", "t1", "default"}, {"t2", "t2", "default"}};
    add(a, {}, Created{box, t1, trace.add_text("box-1")});
    add(a, {}, Exposed{box, port});
  }

  template <class What>
  EventId add(GatewayId gateway, CallerId caller, const What& what, TaskId task = {}) {
    trace.events.push_back({trace.end, gateway, task, caller, {}, what});
    return EventId{trace.events.size() - 1};
  }

  CallerId begin(GatewayId gateway, ThreadId thread) {
    const CallerId caller{callers++};
    add(gateway, caller, CallerBegan{CallerKind::Turn, thread, {}});
    return caller;
  }

  CallerId acquire(GatewayId gateway, ThreadId thread, bool get_succeeds = true) {
    const CallerId caller = begin(gateway, thread);
    add(gateway, caller, MethodBegan{Method::Acquire});
    add(gateway, caller, MethodEnded{Method::Acquire, true, {}, {}});
    add(gateway, caller, Got{get_succeeds, true});
    return caller;
  }

  CallerId start_call(GatewayId gateway, ThreadId thread) {
    const CallerId caller = acquire(gateway, thread);
    add(gateway, caller, MethodBegan{Method::Execute});
    add(gateway, caller, RequestSent{Request::Command, port});
    return caller;
  }

  CallerId hold(GatewayId gateway, ThreadId thread) {
    const CallerId caller = start_call(gateway, thread);
    add(gateway, caller, MethodEnded{Method::Execute, true, {}, {}});
    return caller;
  }

  EventId send_stop() { return add(a, {}, StopSent{box}); }
  void land(EventId stop) { add({}, {}, Ended{box, EndCause::Stopped, stop}); }
  std::string broken() const { return join(broken_in(played, trace), " "); }

  Scenario played;
  Trace trace;
  size_t callers = 0;
};

BOOST_FIXTURE_TEST_SUITE(oracle, History)

BOOST_AUTO_TEST_CASE(a_stop_under_a_peers_hold_is_a_cross_instance_kill) {
  hold(b, t1);
  land(send_stop());
  BOOST_TEST(broken() == "no-cross-instance-kill/in-use");
}

BOOST_AUTO_TEST_CASE(a_kill_is_judged_when_it_lands) {
  const EventId stop = send_stop();
  hold(a, t1);
  land(stop);
  BOOST_TEST(broken() == "no-self-kill/mid-stop");
}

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

BOOST_AUTO_TEST_CASE(a_dormant_hold_may_be_reaped) {
  hold(a, t1);
  trace.end += 601s;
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

BOOST_AUTO_TEST_CASE(get_must_follow_acquire_with_a_usable_handle) {
  const CallerId caller = acquire(a, t1);
  add(a, caller, MethodBegan{Method::Execute});
  add(a, caller, MethodEnded{Method::Execute, false, {}, {}});
  acquire(a, t1, false);
  BOOST_TEST(broken() == "acquire-then-get/closed-handle acquire-then-get/no-handle");
}

BOOST_AUTO_TEST_CASE(a_running_sandbox_may_not_be_dropped_under_its_holder) {
  const CallerId caller = hold(a, t1);
  add({}, {},
      LeaseChanged{trace.add_text("owner:1"), {}, LeaseCause::Lost, LeaseState::Vacant, trace.add_text("1")});
  add(a, caller, Got{false, false});
  BOOST_TEST(broken() == "acquire-then-get/dropped");
}

BOOST_AUTO_TEST_CASE(a_sandbox_may_be_dropped_once_a_peer_has_its_lease) {
  const CallerId caller = hold(a, t1);
  add(b, {},
      LeaseChanged{trace.add_text("owner:1"), trace.add_text("own:B"), LeaseCause::Written, LeaseState::Held,
                   trace.add_text("1")});
  add(a, caller, Got{false, false});
  BOOST_TEST(broken() == "");
}

BOOST_AUTO_TEST_CASE(a_sandbox_may_be_dropped_when_it_looks_idle_or_a_sibling_releases_it) {
  const CallerId idle = hold(a, t1);
  trace.end += 600s;
  add(a, idle, Got{false, false});
  const CallerId sibling = hold(a, t1);
  add(a, sibling, Got{false, false});
  BOOST_TEST(broken() == "");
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

BOOST_AUTO_TEST_CASE(a_follow_up_that_never_ends_has_not_recovered) {
  add({}, {}, PhaseBegan{Phase::FaultsOver});
  add(a, {}, GaveUp{t1, 5min});
  BOOST_TEST(broken() == "recovers/hangs");
}

BOOST_AUTO_TEST_CASE(a_chain_of_waits_is_no_deadlock_until_it_closes) {
  add(a, {}, Waiting{TaskId{2}, {}, {}}, TaskId{1});
  add(a, {}, Waiting{TaskId{3}, {}, {}}, TaskId{2});
  BOOST_TEST(broken() == "");
  add(a, {}, Waiting{TaskId{1}, {}, {}}, TaskId{3});
  BOOST_TEST(broken() == "no-deadlock/cycle");
}

BOOST_AUTO_TEST_CASE(an_endless_wait_and_a_dead_thread_are_reported) {
  trace.end += 30min;
  add(a, {}, Waiting{TaskId{2}, {}, {}}, TaskId{1});
  add(a, {}, ThreadDied{});
  BOOST_TEST(broken() == "no-deadlock/endless-wait no-deadlock/thread-died");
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

BOOST_AUTO_TEST_CASE(a_sandbox_whose_set_up_failed_must_not_be_handed_out) {
  played = scenario(R"("provider": "e2b", "steps": [])");
  const CallerId caller = begin(a, t1);
  add(a, caller, MethodBegan{Method::Acquire});
  add(a, caller, RequestLanded{Request::Setup, box});
  add(a, caller, CallFailed{Service::Sandbox, Status::CommandFailed});
  add(a, caller, MethodEnded{Method::Acquire, true, {}, {}});
  add(a, caller, Got{true, true});
  add(a, caller, MethodBegan{Method::Execute});
  add(a, caller, RequestSent{Request::Command, port});
  BOOST_TEST(broken() == "error-contract/swallowed");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test::traces
