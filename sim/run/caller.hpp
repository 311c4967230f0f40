#pragma once

#include "sim/run/gateways.hpp"

namespace sandglass {

/// One turn, subagent, upload, download or task, run by the task that makes this object.
/// It records each call that the caller makes on the provider.
class Caller {
 public:
  Caller(World& run_world, GatewayLife& its_life, CallerKind kind, ThreadId its_thread, StepId step)
      : world(run_world), life(its_life), thread(its_thread), id_(world.run.planned_requests.size()) {
    ++life.callers;
    world.run.planned_requests.push_back(
        {.thread = thread, .life = &life, .task = world.run.kernel.current_task()});
    world.runtime.context().caller = id_;
    recorder().record(event::CallerBegan{kind, thread, step});
  }

  /// Calls a provider method that returns an `Outcome` or an optional `Failure`.
  template <class Invoke>
  auto call(Method method, Invoke invoke) {
    return reported(world.runtime, method, invoke);
  }

  /// A live replay takes each step only once the gateway's threads have come to rest, and so does its plan.
  void take_step(Beat::Kind step) {
    if (!recorder().records_beats()) return;
    world.run.kernel.sleep(Duration{1});
    recorder().beat({step});
  }

  /// Marks the caller as failed. The first reason is the one kept.
  void fail(const Failure& failure) {
    if (!failure_) failure_ = failure;
  }

  void retry() {
    failure_.reset();
    planned_request().first_error_type.clear();
    recorder().record(event::Retried{});
  }

  /// Its run ends early, which is no fault of the provider's.
  void cancel() { cancelled_ = true; }
  bool is_cancelled() const { return cancelled_; }

  /// Fails the caller if the wait that began then was longer than `timeout`.
  void check_answered(Time since, std::optional<Duration> timeout) {
    if (!timeout || *timeout <= 0s || now() - since <= *timeout) return;
    recorder().record(event::AnsweredLate{now() - since});
    fail({"TimeoutError", "no answer within " + format_duration(*timeout)});
  }

  /// Returns why the caller failed, if it did.
  std::optional<Failure> end() {
    const TextId error = failure_ ? recorder().text(failure_->type + ": " + failure_->message) : TextId{};
    recorder().record(event::CallerEnded{!failure_ && !cancelled_, error, failure_ && failure_->by_design,
                                         cancelled_ && !failure_});
    planned_request().task = {};
    if (--life.callers == 0) life.drained.wake_all(world.runtime);
    return failure_;
  }

  /// A gateway that has begun to shut down takes no more calls, unless it is letting its runs finish.
  bool gateway_serves() const { return life.state == GatewayState::Up || life.is_draining; }
  CallerId id() const { return id_; }
  PlannedRequest& planned_request() { return world.run.planned_requests[id_.index()]; }
  Recorder& recorder() { return world.run.recorder; }
  Duration draw_time(Choice choice) { return Duration{world.run.draw(thread, choice)}; }
  Time now() const { return world.run.kernel.now(); }

  World& world;
  GatewayLife& life;
  const ThreadId thread;

 private:
  CallerId id_;
  bool cancelled_ = false;
  std::optional<Failure> failure_;
};

}  // namespace sandglass
