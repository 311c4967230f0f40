#include "sim/run/trigger_reader.hpp"

#include "model/ledger.hpp"

namespace sandglass {

std::optional<Occurrence> TriggerReader::read(const Event& event) {
  const auto about_caller = [&](TriggerEvent moment) {
    return Occurrence{moment, event.gateway, thread_of({}, event.caller)};
  };
  if (const auto* caller = event.as<event::CallerBegan>()) {
    caller_threads_.push_back(caller->thread);
  } else if (const auto* gateway = event.as<event::GatewayChanged>()) {
    if (gateway->state == GatewayState::Up) return Occurrence{TriggerEvent::Starts, event.gateway, {}};
  } else if (const auto* began = event.as<event::MethodBegan>()) {
    if (began->method == Method::Acquire) return about_caller(TriggerEvent::Acquires);
    if (began->method == Method::Release) return about_caller(TriggerEvent::Releases);
  } else if (const auto* ended = event.as<event::MethodEnded>()) {
    if (ended->method == Method::Acquire && ended->ok) return about_caller(TriggerEvent::Acquired);
    if (ended->method == Method::Release) return about_caller(TriggerEvent::Released);
  } else if (const auto* created = event.as<event::Created>()) {
    incarnations_.push_back(*created);
    return Occurrence{TriggerEvent::Creates, event.gateway, created->thread};
  } else if (const auto* stop = event.as<event::StopSent>()) {
    return Occurrence{TriggerEvent::SendsStop, event.gateway,
                      incarnations_[stop->incarnation.index()].thread};
  } else if (const auto* end = event.as<event::Ended>()) {
    const GatewayId stopper = end->stop ? trace_[end->stop].gateway : GatewayId{};
    return Occurrence{TriggerEvent::SandboxEnds, stopper, incarnations_[end->incarnation.index()].thread};
  } else if (const auto* lease = event.as<event::LeaseChanged>()) {
    if (lease->cause != LeaseCause::Written && lease->cause != LeaseCause::Deleted) return std::nullopt;
    const TriggerEvent written =
        lease->state == LeaseState::Marked ? TriggerEvent::MarksLease : TriggerEvent::TakesLease;
    return Occurrence{lease->cause == LeaseCause::Deleted ? TriggerEvent::DropsLease : written, event.gateway,
                      thread_of(trace_.text(lease->sandbox), event.caller)};
  }
  return std::nullopt;
}

ThreadId TriggerReader::thread_of(std::string_view sandbox, CallerId caller) const {
  for (size_t index = 0; index < incarnations_.size() && !sandbox.empty(); ++index) {
    if (names_sandbox(sandbox, trace_.text(incarnations_[index].name))) return incarnations_[index].thread;
  }
  return caller ? caller_threads_[caller.index()] : ThreadId{};
}

}  // namespace sandglass
