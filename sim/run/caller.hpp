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
    world.run.planned_requests.push_back({thread});
    world.runtime.context().caller = id_;
    recorder().record(event::CallerBegan{kind, thread, step});
  }

  /// Calls a provider method that returns an `Outcome` or an optional `Failure`.
  template <class Invoke>
  auto call(Method method, Invoke invoke) {
    recorder().record(event::MethodBegan{method});
    auto result = invoke();
    event::MethodEnded ended{method, true, {}, {}};
    if constexpr (requires { result.failure; }) {
      if (result.failure) ended = failed(method, *result.failure);
      if constexpr (std::is_same_v<decltype(result.value), std::string>) {
        if (!result.failure) describe_text(result.value, ended);
      }
    } else if (result) {
      ended = failed(method, *result);
    }
    recorder().record(ended);
    return result;
  }

  /// Marks the caller as failed. The first reason is the one kept.
  void fail(const Failure& failure) {
    if (!failure_) failure_ = failure;
  }

  void retry() {
    failure_.reset();
    recorder().record(event::Retried{});
  }

  /// Returns why the caller failed, if it did.
  std::optional<Failure> end() {
    const TextId error = failure_ ? recorder().text(failure_->type + ": " + failure_->message) : TextId{};
    recorder().record(event::CallerEnded{!failure_, error, failure_ && failure_->by_design});
    if (--life.callers == 0) life.drained.wake_all(world.runtime);
    return failure_;
  }

  /// A gateway that has begun to shut down takes no more calls.
  bool gateway_serves() const { return life.state == GatewayState::Up; }
  PlannedRequest& planned_request() { return world.run.planned_requests[id_.index()]; }
  Recorder& recorder() { return world.run.recorder; }
  Duration draw_time(Choice choice) { return Duration{world.run.draw(thread, choice)}; }
  Time now() const { return world.run.kernel.now(); }

  World& world;
  GatewayLife& life;
  const ThreadId thread;

 private:
  event::MethodEnded failed(Method method, const Failure& failure) {
    return {method, false, recorder().text(failure.type), recorder().text(failure.message)};
  }

  // A tool reports most errors as its output, without raising.
  void describe_text(const std::string& text, event::MethodEnded& ended) {
    if (ended.method == Method::Execute) ended.ok = text.starts_with(command_output);
    if (ended.method == Method::Acquire || !ended.ok) ended.text = recorder().text(text);
  }

  CallerId id_;
  std::optional<Failure> failure_;
};

}  // namespace sandglass
