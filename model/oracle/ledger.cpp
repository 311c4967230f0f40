#include "model/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace sandglass {
namespace {

/// Reads the events in order and fills a ledger.
class LedgerBuilder {
 public:
  explicit LedgerBuilder(Ledger& ledger) : ledger_(ledger) {}

  void read(const Event& event, EventId id) {
    event_ = &event;
    id_ = id;
    std::visit([this](const auto& what) { note(what); }, event.what);
  }

 private:
  struct CallerState {
    int method = -1;
    int hold = -1;
    int unbound_acquire = -1;
    EventId handed{};  ///< when the handle now in use was handed over
  };

  struct Exposure {
    Address address;
    IncarnationId incarnation;
    EventId at;
  };

  template <class Other>
  void note(const Other& /*unused*/) {}

  void note(const event::GatewayChanged& change) {
    if (change.state != GatewayState::Stopping && change.state != GatewayState::Crashed) return;
    for (size_t caller = 0; caller < ledger_.callers.size(); ++caller) {
      if (ledger_.callers[caller].gateway == event_->gateway) end_caller(CallerId{caller});
    }
  }

  void note(const event::CallerBegan& began) {
    ledger_.callers.push_back({began.kind, began.thread, event_->gateway, id_});
    states_.emplace_back();
  }

  void note(const event::CallerEnded& ended) {
    ledger_.callers[event_->caller.index()].ok = ended.ok;
    end_caller(event_->caller);
  }

  void note(const event::Retried& /*unused*/) { ++ledger_.callers[event_->caller.index()].retries; }

  void note(const event::MethodBegan& began) {
    state().method = static_cast<int>(ledger_.methods.size());
    ledger_.methods.push_back({began.method, event_->caller, event_->gateway, id_});
    if (began.method == Method::Release) end_hold(state());
  }

  void note(const event::MethodEnded& ended) {
    method()->ended = id_;
    method()->ok = ended.ok;
    if (ended.method == Method::Acquire && ended.ok) {
      state().unbound_acquire = state().method;
      state().handed = id_;
    }
    state().method = -1;
  }

  void note(const event::Got& got) {
    if (!got.after_acquire) state().handed = id_;
    if (!got.ok) state().unbound_acquire = -1;
  }

  // Only the address of a request shows which incarnation a handle stands for.
  void note(const event::RequestSent& sent) {
    MethodRecord* current = method();
    if (current == nullptr || current->method == Method::Acquire || current->method == Method::Release)
      return;
    current->sent_request = true;
    if (ledger_[event_->caller].ended != open_ended) return;
    CallerState& caller = state();
    const EventId handed = caller.handed ? caller.handed : current->began;
    const IncarnationId incarnation = own_incarnation_at(sent.address, handed);
    const int acquire = std::exchange(caller.unbound_acquire, -1);
    if (acquire < 0 && caller.hold >= 0 && ledger_.holds[caller.hold].incarnation == incarnation) return;
    if (caller.hold >= 0) ledger_.holds[std::exchange(caller.hold, -1)].ended = handed;
    if (!incarnation) return;
    caller.hold = static_cast<int>(ledger_.holds.size());
    ledger_.holds.push_back({event_->caller, incarnation, handed, open_ended, acquire});
  }

  void note(const event::Consulted& /*unused*/) {
    if (MethodRecord* current = method()) current->consulted = id_;
  }

  void note(const event::CallFailed& /*unused*/) {
    MethodRecord* current = method();
    if (current != nullptr && !current->first_failed) current->first_failed = id_;
  }

  void note(const event::Created& created) {
    ledger_.incarnations.push_back({created.thread, created.name, event_->caller ? state().method : -1, id_});
  }

  void note(const event::Exposed& exposed) {
    exposures_.push_back({exposed.address, exposed.incarnation, id_});
  }

  void note(const event::StopSent& sent) {
    EventId& first_stop = ledger_.incarnations[sent.incarnation.index()].first_stop;
    if (first_stop == open_ended) first_stop = id_;
  }

  void note(const event::Ended& ended) { ledger_.incarnations[ended.incarnation.index()].ended = id_; }

  void note(const event::PhaseBegan& began) {
    (began.phase == Phase::Audit ? ledger_.audit : ledger_.faults_over) = id_;
  }

  /// The caller's own thread's latest incarnation at `address`. Another thread's is never a hold.
  IncarnationId own_incarnation_at(Address address, EventId handed) const {
    const ThreadId thread = ledger_[event_->caller].thread;
    for (auto exposure = exposures_.rbegin(); exposure != exposures_.rend(); ++exposure) {
      if (exposure->address == address && before(exposure->at, handed) &&
          ledger_[exposure->incarnation].thread == thread) {
        return exposure->incarnation;
      }
    }
    return {};
  }

  void end_hold(CallerState& caller) {
    if (caller.hold >= 0) ledger_.holds[std::exchange(caller.hold, -1)].ended = id_;
  }

  void end_caller(CallerId caller) {
    CallerRecord& record = ledger_.callers[caller.index()];
    if (record.ended != open_ended) return;
    record.ended = id_;
    end_hold(states_[caller.index()]);
  }

  CallerState& state() { return states_[event_->caller.index()]; }

  MethodRecord* method() {
    return event_->caller && state().method >= 0 ? &ledger_.methods[state().method] : nullptr;
  }

  Ledger& ledger_;
  const Event* event_ = nullptr;
  EventId id_;
  std::vector<CallerState> states_;
  std::vector<Exposure> exposures_;
};

}  // namespace

Ledger::Ledger(const Scenario& run_scenario, const Trace& run_trace)
    : scenario(run_scenario), trace(run_trace), settings(scenario.config, *scenario.provider) {
  methods.reserve(trace.events.size() / 4);
  LedgerBuilder builder{*this};
  for (size_t index = 0; index < trace.events.size(); ++index) {
    builder.read(trace.events[index], EventId{index});
  }
}

bool Ledger::dormant(const Hold& hold, EventId event) const {
  if (settings.idle_timeout == 0s) return false;
  Time last_use = time_of(hold.began);
  for (const MethodRecord& method : methods) {
    if (method.caller != hold.caller || before(event, method.began)) continue;
    if (before(event, method.ended)) return false;
    last_use = std::max(last_use, time_of(method.began));
  }
  return time_of(event) - last_use >= settings.idle_timeout;
}

std::string Ledger::describe(IncarnationId incarnation) const {
  const ThreadId thread = (*this)[incarnation].thread;
  const auto number = std::count_if(incarnations.begin(), incarnations.begin() + incarnation.value() + 1,
                                    [&](const IncarnationRecord& other) { return other.thread == thread; });
  const std::string plain = fmt::format("{}'s {}", trace.name(thread), info(scenario.backend).unit);
  return number == 1 ? plain : fmt::format("{} #{}", plain, number);
}

}  // namespace sandglass
