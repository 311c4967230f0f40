#pragma once

#include <algorithm>

#include "sim/stage.hpp"

namespace sandglass {

/// One call to a service. It is sent, takes effect, and is answered; anything can happen in between.
/// Constructing a trip carries the call to the service, even if its sender dies on the way.
class Trip {
 public:
  Trip(Stage& stage, Service service, std::string_view operation, std::string_view subject, Duration timeout)
      : stage_(stage), service_(service) {
    if (stage.cues.watches_points()) stage.cues.before_call(service, operation, subject);
    deadline_ = stage.kernel.now() + timeout;
    const Choice latency = service == Service::Redis     ? Choice::RedisLatency
                           : service == Service::Backend ? Choice::BackendLatency
                                                         : Choice::SandboxLatency;
    const Duration both_ways{stage.draw(latency)};
    way_back_ = both_ways - both_ways / 2;
    stage.kernel.travel(both_ways / 2);
    too_short_ = both_ways > timeout;
  }

  Duration time_left() const { return std::max(deadline_ - stage_.kernel.now(), Duration{0}); }

  /// The status that the caller will see, once a lost or late reply is allowed for.
  Status as_seen(Status status) {
    if (answered(status) && service_ != Service::Sandbox &&
        stage_.hazards.strike(Action::LostReply, {}, name_of(service_)) != nullptr) {
      return time_left() < forever / 2 ? Status::TimedOut : Status::Broken;
    }
    // Only a pause carries the caller past its deadline here, and the answer was waiting for it by then.
    const bool paused = stage_.kernel.now() > deadline_;
    return too_short_ || (!paused && time_left() < way_back_) ? Status::TimedOut : status;
  }

  /// Carries the answer back. A call that timed out keeps its caller until the deadline.
  Status finish(Status status, bool failure_is_news = true) {
    if (failure_is_news && status >= Status::CommandFailed) {
      stage_.recorder.record(event::CallFailed{service_, status}, WithStack::Yes);
    }
    stage_.kernel.sleep(status == Status::TimedOut ? time_left() : way_back_);
    return status;
  }

 private:
  Stage& stage_;
  Service service_;
  Time deadline_;
  Duration way_back_{};
  bool too_short_ = false;
};

/// A call to the backend's API, with the faults that all backends share.
/// `effect` takes the trip and returns an `Answer`; it may block.
template <class Effect>
auto call_backend(Stage& stage, std::string_view operation, std::string_view subject, Duration timeout,
                  Effect effect) {
  Trip trip{stage, Service::Backend, operation, subject, timeout};
  decltype(effect(trip)) answer;
  if (stage.hazards.strike(Action::ApiError) != nullptr) {
    answer.status = Status::ServerError;
  } else if (stage.hazards.strike(Action::RateLimit) != nullptr) {
    answer.status = Status::RateLimited;
  } else {
    answer = effect(trip);
  }
  answer.status = trip.as_seen(answer.status);
  stage.recorder.call(Service::Backend, operation, subject, answer.status);
  trip.finish(answer.status);
  return answer;
}

/// Notes that the backend has told the running caller's acquire about a sandbox.
inline void note_consulted(Stage& stage) {
  if (stage.kernel.context().caller) stage.recorder.record(event::Consulted{}, WithStack::Yes);
}

using BareAnswer = Answer<std::monostate>;

}  // namespace sandglass
