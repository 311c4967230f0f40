#include <algorithm>

#include "model/ledger.hpp"

// A fault excuses only what it is able to cause.
namespace sandglass {
namespace {

/// A pause or a jump that is shorter than this is within what any machine does.
constexpr Duration noticeable = 1s;
/// A stop, a start, and the periodic checks that lead to them.
constexpr Duration time_to_settle = 5min;

bool holds_code_up(Action action) {
  return action == Action::Pause || action == Action::Stall || action == Action::Suspend;
}

bool ends_a_sandbox(Action action) {
  return action == Action::ContainerDies || action == Action::PlatformEvicts ||
         action == Action::LifetimeReap;
}

bool is_noticeable(const Step& fault) {
  if (fault.action == Action::ClockJump) return abs(*fault.by) >= noticeable;
  if (fault.action == Action::Stall) return fault.takes.value_or(0s) >= noticeable;
  return !holds_code_up(fault.action) || fault.lasts.value_or(forever) >= noticeable;
}

/// Whether the gateway has had to do with the conversation or its sandbox, before `event`.
bool is_involved(const Ledger& ledger, GatewayId gateway, ThreadId thread, EventId event) {
  const bool competes = ledger.trace.declared.pooled || ledger.scenario.provider->has(Trait::HardCapacity);
  const auto is_its = [&](const IncarnationRecord& sandbox) { return competes || sandbox.thread == thread; };
  return std::ranges::any_of(std::span{ledger.trace.events}.first(event.index()), [&](const Event& earlier) {
    if (earlier.gateway != gateway) return false;
    if (const auto* began = earlier.as<event::CallerBegan>()) return competes || began->thread == thread;
    if (const auto* stop = earlier.as<event::StopSent>()) return is_its(ledger[stop->incarnation]);
    const auto* change = earlier.as<event::LeaseChanged>();
    return change != nullptr && change->cause == LeaseCause::Written &&
           std::ranges::any_of(ledger.incarnations, [&](const IncarnationRecord& sandbox) {
             return is_its(sandbox) && ledger.is_lease_on(*change, sandbox);
           });
  });
}

}  // namespace

Duration Ledger::held_up(GatewayId gateway, Time from, Time until) const {
  Duration total{};
  for (const FaultRecord& fault : faults) {
    const Time began = time_of(fault.struck);
    if (!holds_code_up(fault.step->action) || fault.gateway != gateway || began > until) continue;
    // A suspension with no length lasts until some step resumes it.
    const Time ended = fault.step->lasts ? began + *fault.step->lasts : trace.end;
    total += std::max(ended - std::max(began, from), Duration{0});
  }
  return total;
}

bool Ledger::fault_in_play(const CallerRecord& caller, EventId event) const {
  const Duration aftermath = 3 * settings.lease + settings.idle_timeout + time_to_settle;
  return std::ranges::any_of(faults, [&](const FaultRecord& fault) {
    const Step& step = *fault.step;
    const Duration lasts = step.lasts.value_or(0s) + step.takes.value_or(0s) + abs(step.by.value_or(0s));
    if (!before(fault.struck, event) || time_of(event) - time_of(fault.struck) > lasts + aftermath)
      return false;
    if (ends_a_sandbox(step.action))
      return trace.declared.pooled || step.thread == trace.threads[caller.thread.index()].name;
    return is_noticeable(step) && (!fault.gateway || is_involved(*this, fault.gateway, caller.thread, event));
  });
}

}  // namespace sandglass
