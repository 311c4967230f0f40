#pragma once

#include "model/basics/names.hpp"
#include "model/invariant.hpp"
#include "support/runs.hpp"

// Traces that are written event by event, with no provider.
namespace sandglass::test::traces {

using namespace event;  // NOLINT(google-build-using-namespace)

constexpr GatewayId a{0};
constexpr GatewayId b{1};
constexpr ThreadId t1{0};
constexpr ThreadId t2{1};
constexpr IncarnationId box{0};
constexpr IncarnationId other_box{1};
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

  void end_turn(GatewayId gateway, CallerId caller) {
    add(gateway, caller, MethodBegan{Method::Release});
    add(gateway, caller, MethodEnded{Method::Release, true, {}, {}});
    add(gateway, caller, CallerEnded{true, {}});
  }

  /// A turn of t1 on A fails in `method`, after the sandbox has answered with `status` if there is one.
  void fail_in(Method method, std::optional<Status> status = {}) {
    const CallerId caller = method == Method::Acquire ? begin(a, t1) : acquire(a, t1);
    add(a, caller, MethodBegan{method});
    if (status) {
      add(a, caller, RequestSent{Request::Command, port});
      add(a, caller, CallFailed{Service::Sandbox, *status});
    }
    add(a, caller, MethodEnded{method, false, trace.add_text("OSError"), trace.add_text("no")});
    add(a, caller, CallerEnded{false, trace.add_text("OSError: no")});
  }

  /// A's acquire makes a second sandbox.
  void make_another(ThreadId thread) {
    const CallerId caller = begin(a, thread);
    add(a, caller, MethodBegan{Method::Acquire});
    add(a, caller, Created{other_box, thread, trace.add_text("box-2")});
  }

  void write_lease(GatewayId gateway, std::string_view sandbox = "1") {
    add(gateway, {},
        LeaseChanged{trace.add_text("owner:" + std::string{sandbox}), trace.add_text(trace.name(gateway)),
                     LeaseCause::Written, LeaseState::Held, trace.add_text(sandbox)});
  }

  void strike(GatewayId gateway, Step fault) {
    if (gateway) fault.on = trace.name(gateway);
    add(gateway, {}, FaultStruck{fault.action, StepId{played.steps.size()}});
    played.steps.push_back(std::move(fault));
  }

  /// A fault that waits for calls hits one, of that caller or of a timer.
  void hit(GatewayId gateway, CallerId caller, Step fault) {
    strike({}, std::move(fault));
    add(gateway, caller, FaultHit{StepId{played.steps.size() - 1}, {}});
  }

  int64_t excused(std::string_view invariant) const {
    return judge(find_named(invariants(), "invariant", invariant), Ledger{played, trace}).excused;
  }

  EventId send_stop() { return add(a, {}, StopSent{box}); }
  void land(EventId stop) { add({}, {}, Ended{box, EndCause::Stopped, stop}); }
  std::string broken() const { return join(broken_in(played, trace), " "); }

  Scenario played;
  Trace trace;
  size_t callers = 0;
};

}  // namespace sandglass::test::traces
