#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/invariant.hpp"

namespace sandglass {
namespace {

/// A pool may keep some sandboxes ready for good, as long as it replaces them when they have been idle too
/// long.
bool is_fresh_spare(const Ledger& ledger, const IncarnationRecord& incarnation) {
  return !incarnation.thread && before(ledger.faults_over, incarnation.created) &&
         ledger.time_of(ledger.audit) - ledger.time_of(incarnation.created) <
             ledger.settings.idle_timeout + 4min;
}

/// Of an adapter that does not say which keys are leases, only those that name a sandbox count.
bool may_be_lease(const Ledger& ledger, const event::LeaseChanged& change) {
  if (!ledger.scenario.provider->has(Trait::Adapter) || ledger.trace.declared.lease_keys) return true;
  return std::ranges::any_of(ledger.incarnations,
                             [&](const auto& each) { return ledger.is_lease_on(change, each); });
}

void judge_sandboxes(const Ledger& ledger, Judgement& judgement) {
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationRecord& incarnation = ledger.incarnations[index];
    if (!before(incarnation.created, ledger.audit) || before(incarnation.ended, ledger.audit)) continue;
    if (is_fresh_spare(ledger, incarnation)) continue;
    judgement.violations.push_back(
        {.kind = "sandbox",
         .at = ledger.audit,
         .causes = {incarnation.created},
         .summary = fmt::format("{} was still running after every timeout had passed",
                                ledger.describe(IncarnationId{index}))});
  }
}

/// A lease must lapse, a grace of two minutes pass, and a periodic check come round before and after each.
constexpr Duration time_to_reconcile = 6min;

void judge_duplicates(const Ledger& ledger, Judgement& judgement) {
  const Duration bound = ledger.settings.lease + time_to_reconcile;
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationRecord& second = ledger.incarnations[index];
    for (const IncarnationRecord& first : std::span{ledger.incarnations}.first(index)) {
      if (first.thread != second.thread) continue;
      const EventId from = std::max(second.created, ledger.faults_over, before);
      const EventId until = std::min({first.ended, second.ended, ledger.audit}, before);
      if (ledger.time_of(until) - ledger.time_of(from) < bound) continue;
      judgement.violations.push_back(
          {.kind = "duplicate",
           .at = until,
           .causes = {first.created, second.created},
           .summary = fmt::format("{} still had two sandboxes {} after the last step",
                                  ledger.trace.name(first.thread), format_duration(bound))});
    }
  }
}

void judge_leases_and_clients(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  std::map<std::string_view, EventId> leases;
  std::vector<EventId> clients;
  for (size_t index = 0; index < ledger.audit.index(); ++index) {
    const Event& event = trace.events[index];
    if (const auto* change = event.as<event::LeaseChanged>()) {
      leases[trace.text(change->key)] = change->cause == LeaseCause::Written ? EventId{index} : EventId{};
    } else if (event.as<event::ClientOpened>() != nullptr) {
      clients.emplace_back(index);
    } else if (const auto* closed = event.as<event::ClientClosed>()) {
      clients[closed->client.index()] = {};
    } else if (const auto* gateway = event.as<event::GatewayChanged>()) {
      if (gateway->state != GatewayState::Exited && gateway->state != GatewayState::Crashed) continue;
      for (EventId& opened : clients) {
        if (opened && trace[opened].gateway == event.gateway) opened = {};
      }
    }
  }
  for (const auto& [key, written] : leases) {
    if (!written || !may_be_lease(ledger, std::get<event::LeaseChanged>(trace[written].what))) continue;
    // The lease of a sandbox that is still there is no second leak.
    const bool has_sandbox =
        std::ranges::any_of(ledger.incarnations, [&, &lease = written](const auto& incarnation) {
          return before(ledger.audit, incarnation.ended) && before(incarnation.created, ledger.audit) &&
                 ledger.is_lease_on(std::get<event::LeaseChanged>(trace[lease].what), incarnation);
        });
    if (has_sandbox) continue;
    judgement.violations.push_back(
        {.kind = "lease",
         .at = ledger.audit,
         .causes = {written},
         .summary = fmt::format("{} still had a lease after every timeout had passed",
                                trace.name(trace[written].gateway))});
  }
  for (const EventId opened : clients) {
    if (!opened) continue;
    judgement.violations.push_back(
        {.kind = "client",
         .at = ledger.audit,
         .causes = {opened},
         .summary = fmt::format("{} never closed an HTTP client that it opened at {}",
                                trace.name(trace[opened].gateway), format_clock(trace[opened].at))});
  }
}

}  // namespace

void judge_leaks(const Ledger& ledger, Judgement& judgement) {
  // A config with no timeout keeps idle sandboxes on purpose, so there is no moment to judge.
  const bool has_timeout = ledger.settings.idle_timeout > 0s || ledger.settings.lifetime > 0s;
  if (ledger.audit == open_ended || !has_timeout) return;
  judgement.judged += std::ssize(ledger.incarnations);
  judge_sandboxes(ledger, judgement);
  if (ledger.scenario.provider->has(Trait::OneSandboxEach)) judge_duplicates(ledger, judgement);
  judge_leases_and_clients(ledger, judgement);
}

}  // namespace sandglass
