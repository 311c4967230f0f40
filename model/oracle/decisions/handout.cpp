#include <algorithm>

#include "model/oracle/decisions/decision.hpp"

// A caller that gets a sandbox which is gone, or loses its handle on one that is not.
namespace sandglass {

bool was_winding_down(const Ledger& ledger, IncarnationId sandbox, EventId now) {
  constexpr Duration usual_grace = 10s;
  const IncarnationRecord& gone = ledger[sandbox];
  const Time ended = ledger.time_of(gone.ended);
  return ledger.was_stopped(gone) &&
         ledger.time_of(now) - ended <= std::max(usual_grace, ended - ledger.time_of(gone.first_stop));
}

Decision behind_dead_handout(const Ledger& ledger, const Hold& hold) {
  const MethodRecord& acquire = ledger.methods[hold.acquire];
  const IncarnationRecord& dead = ledger[hold.incarnation];
  if (!acquire.consulted) return {"handed-out-unchecked", acquire.ended};
  const bool is_replaced = std::ranges::any_of(ledger.incarnations, [&](const IncarnationRecord& other) {
    return before(dead.created, other.created) && before(other.created, acquire.consulted) &&
           before(acquire.began, other.ended) &&
           ledger.trace.text(other.name) == ledger.trace.text(dead.name);
  });
  if (is_replaced) return {"stale-address", acquire.consulted};
  if (was_winding_down(ledger, hold.incarnation, acquire.consulted)) {
    // Unless a request has landed since, no other sandbox answered for it, and its address is not to blame.
    bool was_answered = false;
    for (size_t index = dead.ended.index(); index < acquire.ended.index(); ++index) {
      const Event& event = ledger.trace.events[index];
      was_answered |= event.caller == acquire.caller && event.as<event::RequestLanded>() != nullptr;
    }
    Decision decision = behind_ending_in_acquire(ledger, acquire, hold.incarnation);
    if (was_answered || decision.name != "found-while-stopping") return decision;
  }
  return {"handed-out-dead", acquire.consulted, deciding_function(ledger, acquire.consulted)};
}

Decision behind_ending_in_acquire(const Ledger& ledger, const MethodRecord& acquire, IncarnationId sandbox) {
  const IncarnationRecord& gone = ledger[sandbox];
  const bool is_its_own = gone.made_by >= 0 && ledger.methods[gone.made_by].began == acquire.began;
  EventId accepted = is_its_own ? gone.created : acquire.consulted ? acquire.consulted : acquire.began;
  for (size_t index = acquire.began.index(); !is_its_own && index < gone.ended.index(); ++index) {
    const Event& event = ledger.trace.events[index];
    if (event.caller == acquire.caller && event.as<event::Consulted>() != nullptr) accepted = EventId{index};
  }
  if (!ledger.was_stopped(gone)) return {"died-in-acquire", accepted};
  if (!is_its_own) return {"found-while-stopping", accepted};
  const bool by_peer = ledger.trace[gone.first_stop].gateway != acquire.gateway;
  // A peer that knew of the name before is not wrong to stop it. The creator is, to leave it unclaimed.
  return {by_peer ? "stopped-by-peer-while-starting" : "stopped-while-starting",
          adoption_before(ledger, gone.first_stop, by_peer ? gone.created : gone.first_stop)};
}

std::optional<Decision> behind_lost_handle(const Ledger& ledger, EventId failure) {
  const CallerId victim = ledger.trace[failure].caller;
  const CallerRecord& caller = ledger[victim];
  const auto release =
      std::find_if(ledger.methods.rbegin(), ledger.methods.rend(), [&](const MethodRecord& each) {
        return each.method == Method::Release && each.caller != victim && each.gateway == caller.gateway &&
               ledger[each.caller].thread == caller.thread && before(each.began, failure) &&
               before(caller.began, each.ended);
      });
  if (release != ledger.methods.rend()) return Decision{"users-not-counted", release->began};

  for (size_t index = ledger.incarnations.size(); index-- > 0;) {
    const IncarnationRecord& sandbox = ledger.incarnations[index];
    if (sandbox.thread != caller.thread || !before(sandbox.created, failure)) continue;
    const EventId closed = first_event(ledger, caller.began, failure, [&](const Event& event) {
      return event.gateway == caller.gateway && event.caller != victim &&
             event.as<event::ClientClosed>() != nullptr;
    });
    const std::vector<EventId> changes = lease_changes(ledger, IncarnationId{index}, failure);
    const bool lost_lease = std::ranges::any_of(changes, [&](EventId change) {
      return (before(caller.began, change) || change == changes.back()) &&
             ledger.trace[change].gateway != caller.gateway;
    });
    if (lost_lease) return Decision{"forgotten-with-lease", closed ? closed : failure};
    return Decision{"handle-dropped", closed ? closed : failure};
  }
  return std::nullopt;
}

}  // namespace sandglass
