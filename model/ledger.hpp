#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "model/trace/trace.hpp"

// Who held what, and when: the facts that follow from a trace's events alone.
namespace sandglass {

/// Stands for "not by the end of the run".
inline constexpr EventId open_ended{INT32_MAX};

constexpr bool before(EventId first, EventId second) {
  return first.value() < second.value();
}

/// Whether `id`, from a lease or a call, stands for the sandbox of that name. Names end in the id.
constexpr bool names_sandbox(std::string_view id, std::string_view sandbox_name) {
  return sandbox_name.ends_with(id);
}

struct CallerRecord {
  CallerKind kind{};
  ThreadId thread{};
  GatewayId gateway{};
  EventId began{};
  EventId ended = open_ended;  ///< also when its gateway crashes or starts to shut down
  bool ok = false;
  int retries = 0;
  bool refused = false;  ///< it failed by design
  bool cancelled = false;
  EventId finished = open_ended;  ///< when it came to its own end
};

/// One call of a provider method.
struct MethodRecord {
  Method method{};
  CallerId caller{};
  GatewayId gateway{};
  EventId began{};
  EventId ended = open_ended;
  bool ok = false;
  EventId consulted{};     ///< the backend's last answer during it
  EventId first_failed{};  ///< the first call that failed during it
  bool sent_request = false;
  bool outlasted = false;  ///< its command needed longer than the provider allows one
};

struct IncarnationRecord {
  ThreadId thread{};
  TextId name{};
  int made_by = -1;  ///< index into `methods`
  EventId created{};
  EventId first_stop = open_ended;
  EventId ended = open_ended;
  EventId last_try{};             ///< to stop it, whether or not that took effect
  std::vector<EventId> pauses{};  ///< each pause, and then its end

  bool is_paused_at(EventId event) const {
    return std::ranges::count_if(pauses, [&](EventId each) { return before(each, event); }) % 2 == 1;
  }
};

/// A caller holds what its requests reach, from when the provider hands it over until the caller lets go.
/// A sandbox that was made for another conversation is never held: reaching it is a violation of its own.
struct Hold {
  CallerId caller{};
  IncarnationId incarnation{};
  EventId began{};
  EventId ended = open_ended;
  int acquire = -1;  ///< index into `methods`, unless `get` alone handed it over

  EventId set_up{};  ///< of a sandbox that is nobody's: the acquire's first set-up in it, which is a use too

  bool covers(EventId event) const { return before(set_up ? set_up : began, event) && before(event, ended); }
};

struct FaultRecord {
  const Step* step = nullptr;
  EventId struck{};
  GatewayId gateway{};          ///< the one that it is aimed at; none if it may hit any
  std::vector<EventId> hits{};  ///< for one that waits for calls

  /// For how long after it has struck it goes on acting.
  Duration span() const {
    return step->lasts.value_or(0s) + step->takes.value_or(0s) + abs(step->by.value_or(0s));
  }
};

struct Ledger {
  Ledger(const Scenario& run_scenario, const Trace& run_trace)
      : Ledger(run_scenario, run_trace, run_trace.events.size()) {}
  /// Of the trace's first events.
  Ledger(const Scenario& run_scenario, const Trace& run_trace, size_t event_count);

  const CallerRecord& operator[](CallerId caller) const { return callers[caller.index()]; }
  const IncarnationRecord& operator[](IncarnationId id) const { return incarnations[id.index()]; }
  Time time_of(EventId event) const { return event == open_ended ? trace.end : trace[event].at; }

  bool is_lease_on(const event::LeaseChanged& change, const IncarnationRecord& sandbox) const {
    return names_sandbox(trace.text(change.sandbox), trace.text(sandbox.name));
  }

  /// Whether a gateway's stop ended it, and not the platform.
  bool was_stopped(const IncarnationRecord& incarnation) const {
    return incarnation.ended != open_ended &&
           std::get<event::Ended>(trace[incarnation.ended].what).cause == EndCause::Stopped;
  }

  bool has_hard_cap() const {
    return scenario.provider->has(Trait::HardCapacity) || trace.declared.hard_cap != HardCap::None;
  }

  /// Whether it died, or a fault had the platform end it.
  bool was_struck_down(const IncarnationRecord& incarnation) const {
    return std::get<event::Ended>(trace[incarnation.ended].what).cause == EndCause::Died ||
           trace.events[incarnation.ended.index() - 1].as<event::FaultStruck>() != nullptr;
  }

  /// Whether the hold had no call in flight at `event`, and no `get` for `idle_timeout` before it.
  bool dormant(const Hold& hold, EventId event) const;

  /// Since when the holder's gateway has had the sandbox: a hold that came by `get` alone takes no lease.
  EventId had_since(const Hold& hold) const;

  /// For how long between the two times a pause, a stall or a suspension may have held the gateway's code up.
  Duration held_up(GatewayId gateway, Time from, Time until) const;
  /// A fault that has reached the caller, and so lately that it explains how that fared at `event`; or null.
  const FaultRecord* fault_behind(CallerId caller, EventId event) const;

  /// Whether each of its calls on the backend got a definite answer.
  bool backend_answered(const MethodRecord& acquire) const;
  /// The sandbox that a stop, a pause or an end is about.
  IncarnationId sandbox_of(EventId event) const;
  /// The hold on it that began last before `event`; or null.
  const Hold* last_hold(IncarnationId incarnation, EventId event) const;

  /// "t1's container", or "container NAME" if it is nobody's; with a number if there were several.
  std::string describe(IncarnationId incarnation) const;

  const Scenario& scenario;
  const Trace& trace;
  Settings settings;
  std::vector<CallerRecord> callers;
  std::vector<MethodRecord> methods;
  std::vector<IncarnationRecord> incarnations;
  std::vector<Hold> holds;
  /// An acquire uses a sandbox from its first set-up in it, whether or not it then hands that over.
  std::vector<Hold> set_ups;
  std::vector<FaultRecord> faults;
  EventId faults_over = open_ended;
  EventId audit = open_ended;
};

/// The ledger of a run that is still under way.
class GrowingLedger {
 public:
  GrowingLedger(const Scenario& scenario, const Trace& trace);
  GrowingLedger(const GrowingLedger&) = delete;
  GrowingLedger& operator=(const GrowingLedger&) = delete;

  /// Returns the event that it has taken in, or none if the trace has no more yet.
  EventId read_next();
  const Ledger* operator->() const { return &ledger_; }

 private:
  Ledger ledger_;
  std::function<void(const Event&, EventId)> read_;
  size_t next_ = 0;
};

}  // namespace sandglass
