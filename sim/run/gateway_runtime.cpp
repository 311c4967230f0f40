#include "sim/run/gateway_runtime.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/errors.hpp"
#include "model/provider.hpp"

namespace sandglass {
namespace {

constexpr Duration default_stall = 500ms;
/// Without preemption, lock operations still count against the step budget, this many at a time.
constexpr int64_t points_between_counts = 1000;

/// The first acquire of a run has failed with nothing going wrong, but for a command's missing output.
void refuse_if_it_rests_on_a_guess(const Trace& trace, size_t callers, std::string_view type,
                                   std::string_view message) {
  const auto is_mishap = [](const Event& event) {
    return event.as<event::FaultStruck>() != nullptr || event.as<event::CallFailed>() != nullptr;
  };
  if (callers > 1 || trace.assumed_commands.empty() || std::ranges::any_of(trace.events, is_mishap)) return;
  throw RunFailure(
      fmt::format("not modelled: the output of `{}` in a sandbox, without which acquire fails with {}: {}\n"
                  "An adapter can supply it: sandglass.supply_docker(\"exec\", function).",
                  trace.assumed_commands.back(), type, message));
}

}  // namespace

TaskId GatewayRuntime::spawn(std::function<void()> body, CallerId caller) {
  const TaskId task = kernel_.spawn(kernel_.current_process(), std::move(body));
  TaskContext& child = kernel_.context_of(task);
  child.gateway = context().gateway;
  child.caller = caller;
  if (caller) child.frames = context().frames;
  run_.recorder.detail(event::Spawned{task});
  return task;
}

void GatewayRuntime::sleep(Duration duration, bool exact) {
  kernel_.sleep(exact ? duration : late(duration));
  run_.note_wait();
}

bool GatewayRuntime::park(const Wait& wait) {
  const bool woken =
      kernel_.park(wait.exact || wait.timeout >= forever
                       ? wait
                       : Wait{late(wait.timeout), true, wait.holder, wait.what, wait.wakes_at_death});
  run_.note_wait();
  return woken;
}

void GatewayRuntime::preempt() {
  if (is_outside()) {
    outside_.points_left = points_between_counts;
    return kernel_.work(points_between_counts, 0s);
  }
  PerGateway& gateway = gateways_[context().gateway.index()];
  const bool watched = run_.triggers.watches_points();
  if (watched) {
    gateway.points_left = 1;
    run_.triggers.before_lock();
  }
  if (gateway.points_deferred > 0) {
    gateway.points_left = watched ? 1 : gateway.points_deferred;
    gateway.points_deferred -= gateway.points_left;
    return;
  }
  Duration pause{};
  int64_t points = points_between_counts;
  if (run_.scenario.preempt != Preemption::None) {
    const Step* stall = run_.armed.strike(Action::Stall);
    pause = stall != nullptr ? stall->takes.value_or(default_stall) * run_.draw(Choice::StallFor) / 100
                             : Duration{run_.draw(Choice::PreemptFor)};
    points = std::max<int64_t>(1, run_.draw(stall != nullptr ? Choice::StallAfter : Choice::PreemptAfter));
  }
  gateway.points_left = watched ? 1 : points;
  gateway.points_deferred = points - gateway.points_left;
  kernel_.work(static_cast<uint64_t>(std::min(points, points_between_counts)), pause);
  if (std::optional<Time>& since = context().holds_loop_since) *since += pause;
}

uint64_t GatewayRuntime::unique_bits() {
  return mix(hash_text(run_.trace.name(is_outside() ? GatewayId{} : context().gateway)), ++own().ids_made);
}

void GatewayRuntime::method_began(Method method) {
  const CallerId caller = context().caller;
  if (!caller) return;
  PlannedRequest& request = run_.planned_requests[caller.index()];
  if (request.methods_in_flight++ > 0) return;
  request.method_began = kernel_.now();
  run_.recorder.record(event::MethodBegan{method});
}

// A tool reports most errors as its output, without raising.
void GatewayRuntime::method_ended(Method method, std::string_view error_type, std::string_view text) {
  const CallerId caller = context().caller;
  if (!caller) return;
  PlannedRequest& request = run_.planned_requests[caller.index()];
  if (--request.methods_in_flight > 0) return;
  Recorder& recorder = run_.recorder;
  const bool ok = error_type.empty() && (method != Method::Execute || text.starts_with(command_output));
  if (!ok && method == Method::Acquire && error_type != "CancelledError")
    refuse_if_it_rests_on_a_guess(run_.trace, run_.planned_requests.size(), error_type, text);
  request.has_just_acquired = ok && method == Method::Acquire;
  if (request.first_error_type.empty()) request.first_error_type = error_type;
  recorder.record(event::MethodEnded{method, ok, recorder.text(error_type),
                                     ok && method != Method::Acquire ? TextId{} : recorder.text(text)});
}

void GatewayRuntime::got(bool found) {
  const CallerId caller = context().caller;
  if (!caller) return;
  PlannedRequest& request = run_.planned_requests[caller.index()];
  if (request.methods_in_flight == 0)
    run_.recorder.record(event::Got{found, std::exchange(request.has_just_acquired, false)});
}

void GatewayRuntime::thread_died(std::string_view name, std::string_view error) {
  Recorder& recorder = run_.recorder;
  recorder.record(event::ThreadDied{recorder.text("thread " + std::string{name}), recorder.text(error)},
                  WithStack::Yes);
}

}  // namespace sandglass
