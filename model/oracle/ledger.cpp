#include "model/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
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
    /// The acquire gave no id, so the provider lends a sandbox only for the length of each call.
    bool borrows_per_call = false;
    bool holds_for_call = false;
    EventId last_landed{};
    std::vector<EventId> set_ups{};  ///< in this acquire, that landed in sandboxes that are nobody's
  };

  struct Exposure {
    Address address;
    IncarnationId incarnation;
    EventId at;
  };

  template <class Other>
  void note(const Other& /*unused*/) {}

  void note(const event::GatewayChanged& change) {
    is_going_down_[event_->gateway.value()] = change.state == GatewayState::Stopping;
    if (change.state != GatewayState::Stopping && change.state != GatewayState::Crashed) return;
    for (size_t caller = 0; caller < ledger_.callers.size(); ++caller) {
      if (ledger_.callers[caller].gateway == event_->gateway) end_caller(CallerId{caller});
    }
  }

  void note(const event::CallerBegan& began) {
    ledger_.callers.push_back({began.kind, began.thread, event_->gateway, id_});
    states_.emplace_back();
    // A run that is being drained may still start a subagent, which holds no more than the run does.
    if (is_going_down_[event_->gateway.value()]) ledger_.callers.back().ended = id_;
  }

  void note(const event::CallerEnded& ended) {
    ledger_.callers[event_->caller.index()].ok = ended.ok;
    ledger_.callers[event_->caller.index()].refused = ended.refused;
    ledger_.callers[event_->caller.index()].cancelled = ended.cancelled;
    ledger_.callers[event_->caller.index()].finished = id_;
    end_caller(event_->caller);
  }

  void note(const event::FaultStruck& fault) {
    // A trace that a test writes may have no steps.
    if (!fault.step) return;
    const Step& step = ledger_.scenario.steps[fault.step.index()];
    const bool is_aimed = !step.on.empty() || step.action == Action::Suspend;
    ledger_.faults.push_back({&step, id_, is_aimed ? event_->gateway : GatewayId{}});
  }

  void note(const event::FaultHit& hit) {
    std::ranges::find(ledger_.faults, &ledger_.scenario.steps[hit.step.index()], &FaultRecord::step)
        ->hits.push_back(id_);
  }

  void note(const event::Outlasted& /*unused*/) {
    if (MethodRecord* current = method()) current->outlasted = true;
  }

  void note(const event::Retried& /*unused*/) { ++ledger_.callers[event_->caller.index()].retries; }

  void note(const event::MethodBegan& began) {
    state().method = static_cast<int>(ledger_.methods.size());
    ledger_.methods.push_back({began.method, event_->caller, event_->gateway, id_});
    if (began.method == Method::Release) end_hold(state());
    if (began.method == Method::Acquire) state().set_ups.clear();
  }

  void note(const event::MethodEnded& ended) {
    method()->ended = id_;
    method()->ok = ended.ok;
    end_set_ups(event_->caller);
    if (ended.method == Method::Acquire && ended.ok) {
      state().unbound_acquire = state().method;
      state().handed = id_;
      state().borrows_per_call = !ended.text && ledger_.trace.declared.pooled;
    }
    if (std::exchange(state().holds_for_call, false)) end_hold_for_call(state());
    state().method = -1;
  }

  void note(const event::Got& got) {
    if (!got.after_acquire) state().handed = id_;
    if (!got.ok) state().unbound_acquire = -1;
  }

  // Only the address of a request shows which incarnation a handle stands for.
  void note(const event::RequestSent& sent) {
    MethodRecord* current = method();
    if (current == nullptr || current->method == Method::Acquire || current->method == Method::Release ||
        current->method == Method::Operation)
      return;
    current->sent_request = true;
    if (ledger_[event_->caller].ended != open_ended) return;
    CallerState& caller = state();
    if (caller.unbound_acquire >= 0) unbind_spare_at(sent.address);
    EventId handed = caller.handed && !caller.borrows_per_call ? caller.handed : current->began;
    IncarnationId incarnation =
        caller.borrows_per_call ? IncarnationId{} : incarnation_at(sent.address, handed);
    int acquire = std::exchange(caller.unbound_acquire, -1);
    if (!incarnation) {
      // Nothing was handed over that the address could stand for, so it is a sandbox for this call alone.
      incarnation = incarnation_at(sent.address, id_);
      if (incarnation && !caller.borrows_per_call && ledger_[incarnation].made_by != caller.method)
        incarnation = {};
      if (incarnation) {
        caller.holds_for_call = true;
        handed = id_;
        acquire = -1;
      }
    }
    if (acquire < 0 && caller.hold >= 0 && ledger_.holds[caller.hold].incarnation == incarnation) return;
    if (caller.hold >= 0) ledger_.holds[std::exchange(caller.hold, -1)].ended = handed;
    if (!incarnation) return;
    caller.hold = static_cast<int>(ledger_.holds.size());
    const auto set_up = std::ranges::find(caller.set_ups, incarnation,
                                          [&](EventId each) { return landed_at(each).incarnation; });
    ledger_.holds.push_back({event_->caller, incarnation, handed, open_ended, acquire,
                             acquire >= 0 && set_up != caller.set_ups.end() ? *set_up : EventId{}});
  }

  void note(const event::RequestLanded& landed) {
    const MethodRecord* current = method();
    if (current == nullptr) return;
    state().last_landed = id_;
    if (current->method != Method::Acquire || landed.request == Request::Probe) return;
    const CallerRecord& caller = ledger_[event_->caller];
    const ThreadId owner = ledger_[landed.incarnation].thread;
    if (!owner) state().set_ups.push_back(id_);
    const auto is_under_way = [&](const Hold& each) {
      return each.caller == event_->caller && each.incarnation == landed.incarnation &&
             each.ended == open_ended;
    };
    if (caller.ended != open_ended || (owner && owner != caller.thread) ||
        std::ranges::any_of(ledger_.set_ups, is_under_way))
      return;
    // It is done with the one before.
    end_set_ups(event_->caller);
    ledger_.set_ups.push_back({event_->caller, landed.incarnation, id_});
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
    ledger_.incarnations[sent.incarnation.index()].last_try = id_;
  }

  void note(const event::StopFailed& failed) {
    ledger_.incarnations[failed.incarnation.index()].last_try = id_;
  }
  void note(const event::Paused& paused) {
    IncarnationRecord& sandbox = ledger_.incarnations[paused.incarnation.index()];
    sandbox.pauses.push_back(id_);
    // It makes good a pause that has failed, but not a stop.
    const auto* failed = sandbox.last_try ? ledger_.trace[sandbox.last_try].as<event::StopFailed>() : nullptr;
    if (failed != nullptr && failed->is_pause) sandbox.last_try = {};
  }
  void note(const event::Resumed& woken) {
    ledger_.incarnations[woken.incarnation.index()].pauses.push_back(id_);
  }

  void note(const event::Ended& ended) { ledger_.incarnations[ended.incarnation.index()].ended = id_; }

  void note(const event::PhaseBegan& began) {
    (began.phase == Phase::Audit ? ledger_.audit : ledger_.faults_over) = id_;
  }

  const event::RequestLanded& landed_at(EventId id) const {
    return std::get<event::RequestLanded>(ledger_.trace[id].what);
  }

  /// An acquire may make one more than it needs. Until some caller has it, that is nobody's.
  void unbind_spare_at(Address address) {
    const auto exposure =
        std::ranges::find(exposures_.rbegin(), exposures_.rend(), address, &Exposure::address);
    if (exposure == exposures_.rend()) return;
    IncarnationRecord& sandbox = ledger_.incarnations[exposure->incarnation.index()];
    if (sandbox.thread == ledger_[event_->caller].thread || sandbox.made_by < 0 ||
        ledger_.last_hold(exposure->incarnation, id_) != nullptr)
      return;
    const auto is_sibling = [&](const IncarnationRecord& other) {
      return &other != &sandbox && other.made_by == sandbox.made_by && other.ended == open_ended;
    };
    if (std::ranges::count(ledger_.holds, sandbox.made_by, &Hold::acquire) > 0 ||
        std::ranges::any_of(ledger_.incarnations, is_sibling))
      sandbox.thread = {};
  }

  /// The latest incarnation at `address` that was made for the caller's conversation, or for none.
  IncarnationId incarnation_at(Address address, EventId handed) const {
    const ThreadId thread = ledger_[event_->caller].thread;
    for (auto exposure = exposures_.rbegin(); exposure != exposures_.rend(); ++exposure) {
      const ThreadId owner = ledger_[exposure->incarnation].thread;
      if (exposure->address == address && before(exposure->at, handed) && (!owner || owner == thread))
        return exposure->incarnation;
    }
    return {};
  }

  /// A provider may tidy up and pass the sandbox on before its call returns, so the hold ends with the last
  /// request to it, unless that was the command itself.
  void end_hold_for_call(CallerState& caller) {
    if (caller.hold < 0) return;
    Hold& hold = ledger_.holds[std::exchange(caller.hold, -1)];
    const bool tidied =
        before(hold.began, caller.last_landed) && landed_at(caller.last_landed).request != Request::Command;
    hold.ended = tidied ? caller.last_landed : id_;
  }

  void end_hold(CallerState& caller) {
    if (caller.hold >= 0) ledger_.holds[std::exchange(caller.hold, -1)].ended = id_;
  }

  void end_set_ups(CallerId caller) {
    for (Hold& each : ledger_.set_ups) {
      if (each.caller == caller && each.ended == open_ended) each.ended = id_;
    }
  }

  void end_caller(CallerId caller) {
    CallerRecord& record = ledger_.callers[caller.index()];
    if (record.ended != open_ended) return;
    record.ended = id_;
    end_hold(states_[caller.index()]);
    end_set_ups(caller);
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
  std::map<int32_t, bool> is_going_down_;  ///< by gateway
};

}  // namespace

Ledger::Ledger(const Scenario& run_scenario, const Trace& run_trace, size_t event_count)
    : scenario(run_scenario), trace(run_trace), settings(widest_settings(scenario)) {
  methods.reserve(trace.events.size() / 4);
  LedgerBuilder builder{*this};
  for (size_t index = 0; index < event_count; ++index) {
    builder.read(trace.events[index], EventId{index});
  }
}

GrowingLedger::GrowingLedger(const Scenario& scenario, const Trace& trace)
    : ledger_(scenario, trace, 0),
      read_([builder = LedgerBuilder{ledger_}](const Event& event, EventId id) mutable {
        builder.read(event, id);
      }) {}

EventId GrowingLedger::read_next() {
  if (next_ == ledger_.trace.events.size()) return {};
  const EventId id{next_++};
  read_(ledger_.trace[id], id);
  return id;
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

EventId Ledger::had_since(const Hold& hold) const {
  if (hold.acquire >= 0) return hold.began;
  for (size_t index = hold.began.index(); index > (*this)[hold.incarnation].created.index(); --index) {
    const Event& event = trace.events[index];
    const auto* change = event.as<event::LeaseChanged>();
    if (change != nullptr && change->cause == LeaseCause::Written &&
        event.gateway == (*this)[hold.caller].gateway && is_lease_on(*change, (*this)[hold.incarnation]))
      return EventId{index + 1};
  }
  // With a shared store, its handle is then older than the sandbox, which has come to the same address.
  return settings.redis ? (*this)[hold.incarnation].created : hold.began;
}

bool Ledger::backend_answered(const MethodRecord& acquire) const {
  for (size_t index = acquire.began.index(); index < acquire.ended.index(); ++index) {
    const Event& event = trace.events[index];
    const auto* failed = event.as<event::CallFailed>();
    if (failed != nullptr && event.caller == acquire.caller && failed->service == Service::Backend &&
        !answered(failed->status)) {
      return false;
    }
  }
  return true;
}

IncarnationId Ledger::sandbox_of(EventId event) const {
  return std::visit(
      [](const auto& what) -> IncarnationId {
        if constexpr (requires { what.incarnation; }) return what.incarnation;
        return {};
      },
      trace[event].what);
}

const Hold* Ledger::last_hold(IncarnationId incarnation, EventId event) const {
  const Hold* last = nullptr;
  for (const Hold& hold : holds) {
    if (hold.incarnation != incarnation || !before(hold.began, event)) continue;
    if (last == nullptr || before(last->began, hold.began)) last = &hold;
  }
  return last;
}

std::string Ledger::describe(IncarnationId incarnation) const {
  const ThreadId thread = (*this)[incarnation].thread;
  const std::string_view name = trace.text((*this)[incarnation].name);
  const auto number =
      std::count_if(incarnations.begin(), incarnations.begin() + incarnation.value() + 1,
                    [&](const IncarnationRecord& other) {
                      return other.thread == thread && (thread || trace.text(other.name) == name);
                    });
  const std::string_view unit = info(scenario.backend).unit;
  const std::string plain =
      thread ? fmt::format("{}'s {}", trace.name(thread), unit) : fmt::format("{} {}", unit, name);
  return number == 1 ? plain : fmt::format("{} #{}", plain, number);
}

}  // namespace sandglass
