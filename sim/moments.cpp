#include "sim/moments.hpp"

#include "model/ledger.hpp"

namespace sandglass {

std::optional<Occasion> MomentReader::read(const Event& event) {
  const auto about_caller = [&](Moment moment) {
    return Occasion{moment, event.gateway, thread_of({}, event.caller)};
  };
  if (const auto* caller = event.as<event::CallerBegan>()) {
    caller_threads_.push_back(caller->thread);
  } else if (const auto* gateway = event.as<event::GatewayChanged>()) {
    if (gateway->state == GatewayState::Up) return Occasion{Moment::Starts, event.gateway, {}};
  } else if (const auto* began = event.as<event::MethodBegan>()) {
    if (began->method == Method::Acquire) return about_caller(Moment::Acquires);
    if (began->method == Method::Release) return about_caller(Moment::Releases);
  } else if (const auto* ended = event.as<event::MethodEnded>()) {
    if (ended->method == Method::Acquire && ended->ok) return about_caller(Moment::Acquired);
    if (ended->method == Method::Release) return about_caller(Moment::Released);
  } else if (const auto* created = event.as<event::Created>()) {
    incarnations_.push_back(*created);
    return Occasion{Moment::Creates, event.gateway, created->thread};
  } else if (const auto* stop = event.as<event::StopSent>()) {
    return Occasion{Moment::SendsStop, event.gateway, incarnations_[stop->incarnation.index()].thread};
  } else if (const auto* end = event.as<event::Ended>()) {
    const GatewayId stopper = end->stop ? trace_[end->stop].gateway : GatewayId{};
    return Occasion{Moment::SandboxEnds, stopper, incarnations_[end->incarnation.index()].thread};
  } else if (const auto* lease = event.as<event::LeaseChanged>()) {
    if (lease->cause != LeaseCause::Written && lease->cause != LeaseCause::Deleted) return std::nullopt;
    const Moment written =
        trace_.text(lease->value).starts_with("del:") ? Moment::MarksLease : Moment::TakesLease;
    return Occasion{lease->cause == LeaseCause::Deleted ? Moment::DropsLease : written, event.gateway,
                    thread_of(trace_.text(lease->key), event.caller)};
  }
  return std::nullopt;
}

ThreadId MomentReader::thread_of(std::string_view key_or_name, CallerId caller) const {
  for (size_t index = 0; index < incarnations_.size() && !key_or_name.empty(); ++index) {
    if (lease_is_for(key_or_name, trace_.text(incarnations_[index].name))) return incarnations_[index].thread;
  }
  return caller ? caller_threads_[caller.index()] : ThreadId{};
}

}  // namespace sandglass
