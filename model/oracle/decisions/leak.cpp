#include <algorithm>

#include "model/oracle/decisions/decision.hpp"

// A leak was decided by the last thing that anyone did about the sandbox.
namespace sandglass {

namespace {

/// An application may build its provider only for the first caller.
bool has_provider_at_audit(const Ledger& ledger) {
  const auto is_served_by_live_process = [&](const MethodRecord& call) {
    return before(call.began, ledger.audit) &&
           !end_of_process(ledger, call.gateway, call.began, ledger.audit);
  };
  return Deployment{ledger.scenario}.starts_eagerly || ledger.scenario.provider->has(Trait::Adapter) ||
         std::ranges::any_of(ledger.methods, is_served_by_live_process);
}

}  // namespace

Decision behind_leak(const Ledger& ledger, IncarnationId sandbox) {
  const IncarnationRecord& leaked = ledger[sandbox];
  const auto last = std::find_if(ledger.holds.rbegin(), ledger.holds.rend(), [&](const Hold& hold) {
    return hold.incarnation == sandbox && before(hold.began, ledger.audit);
  });
  const bool was_held = last != ledger.holds.rend();
  const EventId last_use = was_held ? last->began : leaked.created;
  if (before(leaked.first_stop, ledger.audit)) return {"stop-not-repeated", leaked.first_stop};
  if (leaked.last_try && before(last_use, leaked.last_try) && before(leaked.last_try, ledger.audit) &&
      !end_of_process(ledger, ledger.trace[leaked.last_try].gateway, leaked.last_try, ledger.audit))
    return {"stop-not-repeated", leaked.last_try};

  const auto is_namesake = [&](const IncarnationRecord& other) {
    return before(other.created, leaked.created) &&
           ledger.trace.text(other.name) == ledger.trace.text(leaked.name);
  };
  const EventId missed = first_event(ledger, leaked.created, ledger.audit, [](const Event& event) {
    return event.as<event::StopMissed>() != nullptr;
  });
  if (missed && std::ranges::any_of(ledger.incarnations, is_namesake)) return {"stale-address", missed};

  const EventId since = was_held || leaked.made_by < 0 ? last_use : ledger.methods[leaked.made_by].began;
  if (end_of_process(ledger, ledger.trace[since].gateway, since, ledger.audit))
    return {has_provider_at_audit(ledger) ? "orphaned" : "orphaned-until-next-request", last_use};
  if (!was_held) return {"never-handed-out", leaked.created};
  const bool was_released =
      last->ended != open_ended && ledger.trace[last->ended].as<event::MethodBegan>() != nullptr;
  return was_released ? Decision{"never-reaped", last->ended} : Decision{"never-released", last->began};
}

}  // namespace sandglass
