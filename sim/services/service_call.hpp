#pragma once

#include <algorithm>

#include "sim/run/run_context.hpp"

namespace sandglass {

/// One call to a service. It is sent, takes effect, and is answered; anything can happen in between.
/// The constructor blocks until the call has arrived, even if its sender dies on the way.
/// `sandbox` is as in `Recorder::call`.
class ServiceCall {
 public:
  ServiceCall(RunContext& run, Service service, std::string_view operation, std::string_view subject,
              Duration timeout, std::optional<std::string_view> sandbox = {})
      : run_(run), service_(service) {
    if (run.recorder.records_beats()) {
      operation_ = run.recorder.text(operation);
      subject_ = run.recorder.text(subject);
    }
    beat(Beat::Kind::Sent);
    if (run.triggers.watches_points())
      run.triggers.before_call(service, operation, subject, sandbox.value_or(subject));
    deadline_ = run.kernel.now() + timeout;
    const Choice latency = service == Service::Redis     ? Choice::RedisLatency
                           : service == Service::Backend ? Choice::BackendLatency
                                                         : Choice::SandboxLatency;
    const Duration both_ways{run.draw(latency)};
    way_back_ = both_ways - both_ways / 2;
    run.kernel.travel(both_ways / 2);
    beat(Beat::Kind::Lands);
    too_short_ = both_ways > timeout;
  }

  Duration time_left() const { return std::max(deadline_ - run_.kernel.now(), Duration{0}); }

  /// The status that the caller will see, once a lost or late reply is allowed for.
  Status as_seen(Status status) {
    if (answered(status) && service_ != Service::Sandbox &&
        run_.armed.strike(Action::LostReply, {}, name_of(service_)) != nullptr) {
      return time_left() < forever / 2 ? Status::TimedOut : Status::Broken;
    }
    // Only a pause carries the caller past its deadline here, and the answer was waiting for it by then.
    const bool paused = run_.kernel.now() > deadline_;
    return too_short_ || (!paused && time_left() < way_back_) ? Status::TimedOut : status;
  }

  /// Carries the answer back. A call that timed out keeps its caller until the deadline.
  Status finish(Status status, bool records_failure = true) {
    if (records_failure && status >= Status::CommandFailed) {
      run_.recorder.record(event::CallFailed{service_, status}, WithStack::Yes);
    }
    run_.kernel.sleep(status == Status::TimedOut ? time_left() : way_back_);
    run_.note_wait();
    beat(Beat::Kind::Answered, status);
    return status;
  }

 private:
  void beat(Beat::Kind kind, Status status = Status::Ok) {
    if (!run_.recorder.records_beats()) return;
    run_.recorder.beat(
        {.kind = kind, .service = service_, .status = status, .operation = operation_, .subject = subject_});
  }

  RunContext& run_;
  Service service_;
  TextId operation_;
  TextId subject_;
  Time deadline_;
  Duration way_back_{};
  bool too_short_ = false;
};

/// A call to the backend's API, with the faults that all backends share.
/// `effect` takes the `ServiceCall` and returns an `Answer`; it may block.
template <class Effect>
auto call_backend(RunContext& run, std::string_view operation, std::string_view subject, Duration timeout,
                  Effect effect) {
  ServiceCall call{run, Service::Backend, operation, subject, timeout};
  decltype(effect(call)) answer;
  if (run.armed.strike(Action::ApiError) != nullptr) {
    answer.status = Status::ServerError;
  } else if (run.armed.strike(Action::RateLimit) != nullptr) {
    answer.status = Status::RateLimited;
  } else {
    answer = effect(call);
  }
  answer.status = call.as_seen(answer.status);
  run.recorder.call(Service::Backend, operation, subject, answer.status);
  call.finish(answer.status);
  return answer;
}

/// Notes that the backend has told the running caller's acquire about a sandbox.
inline void note_consulted(RunContext& run) {
  if (run.kernel.context().caller) run.recorder.record(event::Consulted{}, WithStack::Yes);
}

using BareAnswer = Answer<std::monostate>;

}  // namespace sandglass
