#include "model/oracle/leftovers.hpp"

#include <algorithm>
#include <map>

#include "model/catalog/fault.hpp"
#include "model/oracle/decisions/decision.hpp"

namespace sandglass {
namespace {

/// A pool may keep some sandboxes ready for good, as long as it replaces them when they have been idle too
/// long.
bool is_fresh_spare(const Ledger& ledger, const IncarnationRecord& incarnation) {
  return !incarnation.thread && before(ledger.faults_over, incarnation.created) &&
         ledger.time_of(ledger.audit) - ledger.time_of(incarnation.created) <
             ledger.settings.idle_life() + 4min;
}

int64_t gateways_up_at_audit(const Ledger& ledger) {
  std::map<size_t, GatewayState> states;
  for (const Event& event : std::span{ledger.trace.events}.first(ledger.audit.index())) {
    if (const auto* change = event.as<event::GatewayChanged>()) states[event.gateway.index()] = change->state;
  }
  return std::ranges::count_if(states, [](const auto& each) { return each.second == GatewayState::Up; });
}

}  // namespace

bool may_have_forgotten(std::span<const Event> events) {
  return std::ranges::any_of(events, [](const Event& event) {
    const auto* fault = event.as<event::FaultStruck>();
    return ends_a_process(event) ||
           (fault != nullptr && fault_of(fault->action).effect == Effect::LeaseVanished);
  });
}

Leftovers::Leftovers(const Ledger& ledger) {
  if (ledger.audit == open_ended || !ledger.settings.promises_to_reap()) return;
  if (ledger.settings.forgets &&
      may_have_forgotten(std::span{ledger.trace.events}.first(ledger.audit.index())))
    return;
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationRecord& each = ledger.incarnations[index];
    if (before(each.created, ledger.audit) && !before(each.ended, ledger.audit) &&
        !each.is_paused_at(ledger.audit))
      overdue.emplace_back(index);
  }
  if (ledger.settings.spares > 0) {
    // Those that look most like spares go last, and are taken for them.
    std::ranges::stable_sort(overdue, {}, [&](IncarnationId id) {
      return std::tuple{!ledger[id].last_try, has_lived_on(ledger, ledger[id].created, ledger.audit),
                        ledger.last_hold(id, ledger.audit) == nullptr};
    });
    const auto first =
        overdue.end() - std::min(std::ssize(overdue), ledger.settings.spares * gateways_up_at_audit(ledger));
    spares.assign(first, overdue.end());
    overdue.erase(first, overdue.end());
  }
  std::erase_if(overdue, [&](IncarnationId id) { return is_fresh_spare(ledger, ledger[id]); });
}

}  // namespace sandglass
