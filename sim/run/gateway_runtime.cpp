#include "sim/run/gateway_runtime.hpp"

#include <algorithm>

namespace sandglass {
namespace {

constexpr Duration default_stall = 500ms;
/// Without preemption, lock operations still count against the step budget, this many at a time.
constexpr int64_t points_between_counts = 1000;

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
}

bool GatewayRuntime::park(const Wait& wait) {
  if (wait.exact || wait.timeout >= forever) return kernel_.park(wait);
  return kernel_.park({late(wait.timeout), true, wait.holder, wait.what, wait.wakes_at_death});
}

void GatewayRuntime::preempt() {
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
}

uint64_t GatewayRuntime::unique_bits() {
  const GatewayId gateway = context().gateway;
  return mix(hash_text(run_.trace.name(gateway)), ++gateways_[gateway.index()].ids_made);
}

void GatewayRuntime::thread_died(std::string_view name, std::string_view error) {
  Recorder& recorder = run_.recorder;
  recorder.record(event::ThreadDied{recorder.text(name), recorder.text(error)}, WithStack::Yes);
}

}  // namespace sandglass
