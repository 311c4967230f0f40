#include <boost/test/unit_test.hpp>
#include <functional>
#include <map>

#include "history.hpp"

// For each kind of violation, a trace that has it and no other.
namespace sandglass::test::traces {
namespace {

using Traces = std::map<std::string, std::function<void(History&)>>;

void add_kills(Traces& traces, const std::string& invariant, GatewayId victim) {
  traces[invariant + "/in-use"] = [=](History& h) {
    h.hold(victim, t1);
    h.land(h.send_stop());
  };
  traces[invariant + "/mid-stop"] = [=](History& h) {
    const EventId stop = h.send_stop();
    h.hold(victim, t1);
    h.land(stop);
  };
  traces[invariant + "/shared"] = [=](History& h) {
    h.hold(victim, t1);
    h.end_turn(a, h.hold(a, t1));
    h.land(h.send_stop());
  };
}

/// t1's sandbox ends, and t2's gets its port.
void reuse_port(History& h, EndCause cause) {
  const CallerId caller = h.begin(a, t1);
  h.add({}, {}, Ended{box, cause, cause == EndCause::Stopped ? h.send_stop() : EventId{}});
  h.add(a, {}, Created{other_box, t2, h.trace.add_text("box-2")});
  h.add(a, {}, Exposed{other_box, port});
  h.add(a, caller, RequestLanded{Request::Probe, other_box});
}

void download(History& h, Downloaded received) {
  const CallerId caller = h.begin(a, t1);
  h.add(a, caller, MethodBegan{Method::Download});
  h.add(a, caller, FileServed{10, 1});
  h.add(a, caller, received);
  h.add(a, caller, MethodEnded{Method::Download, true, {}, {}});
}

void fail_create(History& h, std::string_view type) {
  h.played = scenario(R"("provider": "ragflow-tenki", "steps": [])");
  const CallerId caller = h.begin(a, t1);
  h.add(a, caller, MethodBegan{Method::Acquire});
  h.add(a, caller, CallFailed{Service::Backend, Status::QuotaExceeded});
  h.add(a, caller, MethodEnded{Method::Acquire, false, h.trace.add_text(type), h.trace.add_text("no room")});
}

void stop_and_audit(History& h) {
  h.land(h.send_stop());
  h.add({}, {}, PhaseBegan{Phase::Audit});
}

void add_handouts(Traces& traces) {
  traces["tenant-isolation/port-after-death"] = [](History& h) { reuse_port(h, EndCause::Died); };
  traces["tenant-isolation/port-after-stop"] = [](History& h) { reuse_port(h, EndCause::Stopped); };
  traces["tenant-isolation/shared"] = [](History& h) {
    h.add(b, h.start_call(b, t2), RequestLanded{Request::Command, box});
  };
  traces["tenant-isolation/residue"] = [](History& h) {
    h.trace.threads[1].user_id = "u2";
    const CallerId writer = h.begin(a, t2);
    h.add(a, h.start_call(a, t1), SawFile{box, writer, {}, true});
  };
  traces["keeps-sandbox/early-stop"] = [](History& h) {
    h.played.config["keep_for"] = 600.0;
    h.end_turn(a, h.hold(a, t1));
    h.land(h.send_stop());
  };
  traces["acquire-then-get/no-handle"] = [](History& h) { h.acquire(a, t1, false); };
  traces["acquire-then-get/upload-500"] = [](History& h) {
    h.add(a, CallerId{0}, CallerBegan{CallerKind::Upload, t1, {}});
    h.add(a, CallerId{0}, Got{false, true});
  };
  traces["acquire-then-get/closed-handle"] = [](History& h) {
    const CallerId caller = h.acquire(a, t1);
    h.add(a, caller, MethodBegan{Method::Execute});
    h.add(a, caller, MethodEnded{Method::Execute, false, {}, {}});
  };
  traces["acquire-then-get/dropped"] = [](History& h) { h.add(a, h.hold(a, t1), Got{false, false}); };
  traces["no-dead-handout/died"] = [](History& h) {
    h.add({}, {}, Ended{box, EndCause::Died, {}});
    h.hold(a, t1);
  };
  traces["no-dead-handout/stopped"] = [](History& h) {
    h.land(h.send_stop());
    h.hold(a, t1);
  };
}

void add_resources(Traces& traces) {
  traces["capacity-bound/not-evicted"] = [](History& h) {
    h.played.config["replicas"] = 1.0;
    h.end_turn(a, h.hold(a, t1));
    h.make_another(t2);
  };
  traces["capacity-bound/over-limit"] = [](History& h) {
    h.played = scenario(R"("provider": "e2b", "config": {"replicas": 1}, "steps": [])");
    h.make_another(t2);
  };
  traces["no-leak/sandbox"] = [](History& h) { h.add({}, {}, PhaseBegan{Phase::Audit}); };
  traces["no-leak/lease"] = [](History& h) {
    h.write_lease(a);
    stop_and_audit(h);
  };
  traces["no-leak/client"] = [](History& h) {
    h.add(a, {}, ClientOpened{ClientId{0}, port});
    stop_and_audit(h);
  };
  traces["no-leak/accessory"] = [](History& h) {
    h.add(a, {}, Accessory{h.trace.add_text("Service box#1"), true});
    h.trace.end += 1h;
    stop_and_audit(h);
  };
  traces["no-leak/duplicate"] = [](History& h) {
    h.played = scenario(R"("provider": "e2b", "steps": [])");
    h.make_another(t1);
    h.add({}, {}, PhaseBegan{Phase::FaultsOver});
    h.trace.end += 10min;
    h.add({}, {}, Ended{other_box, EndCause::Lifetime, {}});
    stop_and_audit(h);
  };
}

void add_waits(Traces& traces) {
  traces["recovers/hangs"] = [](History& h) {
    h.add({}, {}, PhaseBegan{Phase::FaultsOver});
    h.add(a, {}, GaveUp{t1, 5min});
  };
  traces["recovers/keeps-failing"] = [](History& h) {
    h.add({}, {}, PhaseBegan{Phase::FaultsOver});
    h.add(a, CallerId{0}, CallerBegan{CallerKind::FollowUp, t1, {}});
    h.add(a, CallerId{0}, CallerEnded{false, {}});
    h.add(a, {}, GaveUp{t1, 5min});
  };
  traces["no-deadlock/cycle"] = [](History& h) { h.add(a, {}, Waiting{TaskId{1}, {}, {}}, TaskId{1}); };
  traces["no-deadlock/endless-wait"] = [](History& h) {
    h.trace.end += 30min;
    h.add(a, {}, Waiting{TaskId{2}, {}, {}}, TaskId{1});
  };
  traces["no-deadlock/hang"] = [](History& h) {
    const CallerId caller = h.start_call(a, t1);
    h.trace.end += 30min;
    h.add(a, caller, Stuck{});
  };
  traces["no-deadlock/thread-died"] = [](History& h) { h.add(a, {}, ThreadDied{}); };
  traces["no-stall/loop-blocked"] = [](History& h) {
    h.trace.end += 1s;
    h.add(a, {}, LoopBlocked{});
  };
  traces["no-stall/late"] = [](History& h) { h.add(a, h.begin(a, t1), AnsweredLate{3s}); };
}

void add_errors(Traces& traces) {
  traces["error-contract/unmapped"] = [](History& h) { fail_create(h, "QuotaExceededError"); };
  traces["error-contract/misreported"] = [](History& h) { fail_create(h, "RuntimeError"); };
  traces["error-contract/swallowed"] = [](History& h) {
    h.played = scenario(R"("provider": "e2b", "steps": [])");
    const CallerId caller = h.begin(a, t1);
    h.add(a, caller, MethodBegan{Method::Acquire});
    h.add(a, caller, RequestLanded{Request::Setup, box});
    h.add(a, caller, CallFailed{Service::Sandbox, Status::CommandFailed});
    h.add(a, caller, MethodEnded{Method::Acquire, true, {}, {}});
    h.add(a, caller, MethodBegan{Method::Execute});
    h.add(a, caller, RequestSent{Request::Command, port});
  };
  traces["download-integrity/partial"] = [](History& h) { download(h, {5, 2}); };
  traces["download-integrity/wrong-bytes"] = [](History& h) { download(h, {10, 2}); };
  traces["serves/acquire"] = [](History& h) { h.fail_in(Method::Acquire); };
  traces["serves/taken-away"] = [](History& h) { h.fail_in(Method::Execute, Status::Refused); };
  traces["serves/call"] = [](History& h) { h.fail_in(Method::Execute, Status::CommandFailed); };
  traces["serves/release"] = [](History& h) { h.fail_in(Method::Release); };
  traces["serves/application"] = [](History& h) { h.add(a, h.begin(a, t1), CallerEnded{false, {}}); };
}

}  // namespace

BOOST_AUTO_TEST_CASE(every_kind_of_violation_has_a_trace_on_which_it_fires) {
  Traces traces;
  add_kills(traces, "no-cross-instance-kill", b);
  add_kills(traces, "no-self-kill", a);
  for (const auto add : {add_handouts, add_resources, add_waits, add_errors}) add(traces);
  for (const std::string& kind : invariant_cases()) {
    if (kind.find('/') == std::string::npos) continue;
    BOOST_TEST_REQUIRE(traces.contains(kind), kind << " has no trace");
    History history;
    traces[kind](history);
    BOOST_TEST(history.broken() == kind);
  }
}

}  // namespace sandglass::test::traces
