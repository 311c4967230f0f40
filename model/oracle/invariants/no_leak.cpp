#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/invariant.hpp"
#include "model/oracle/decisions/decision.hpp"
#include "model/oracle/leftovers.hpp"

namespace sandglass {
namespace {

/// Of an adapter that does not say which keys are leases, only those that name a sandbox count.
bool may_be_lease(const Ledger& ledger, const event::LeaseChanged& change) {
  if (!ledger.scenario.provider->has(Trait::Adapter) || ledger.trace.declared.lease_keys) return true;
  return std::ranges::any_of(ledger.incarnations,
                             [&](const auto& each) { return ledger.is_lease_on(change, each); });
}

std::string_view image_of(const Ledger& ledger, const IncarnationRecord& sandbox) {
  return ledger.trace.text(ledger.trace[sandbox.created].as<event::Created>()->image);
}

/// A pool makes spares, and a sandbox may have a helper beside it. Neither is meant to be handed out.
bool was_abandoned(const Ledger& ledger, IncarnationId id) {
  const IncarnationRecord& sandbox = ledger[id];
  if (sandbox.made_by < 0 || ledger.last_hold(id, open_ended) != nullptr) return false;
  if (ledger.trace[sandbox.created].as<event::Created>()->is_restarted) return false;
  const MethodRecord& maker = ledger.methods[sandbox.made_by];
  if (maker.method != Method::Acquire || maker.ended == open_ended) return false;
  const auto is_alike = [&](const Hold& hold) {
    return image_of(ledger, ledger[hold.incarnation]) == image_of(ledger, sandbox);
  };
  if (!ledger.holds.empty() && std::ranges::none_of(ledger.holds, is_alike)) return false;
  if (!maker.ok) return true;
  const auto used = std::ranges::find(ledger.holds, sandbox.made_by, &Hold::acquire);
  if (!sandbox.thread || used == ledger.holds.end()) return false;
  // It then made another, or found that a rival's acquire had.
  const IncarnationRecord& other = ledger[used->incarnation];
  return before(sandbox.created, other.created) || (other.made_by >= 0 && other.made_by != sandbox.made_by &&
                                                    before(maker.began, ledger.methods[other.made_by].ended));
}

/// Whether a provider that keeps idle sandboxes on purpose has lost track of this one.
bool is_forgotten(const Ledger& ledger, IncarnationId id, EventId audit) {
  const IncarnationRecord& sandbox = ledger[id];
  if (!sandbox.last_try) return was_abandoned(ledger, id) && has_lived_on(ledger, sandbox.created, audit);
  const Hold* last = ledger.last_hold(id, open_ended);
  return (last == nullptr || before(last->began, sandbox.last_try)) &&
         has_lived_on(ledger, sandbox.last_try, audit);
}

void judge_sandboxes(const Ledger& ledger, const std::vector<IncarnationId>& overdue, Judgement& judgement) {
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationId id{index};
    const IncarnationRecord& incarnation = ledger[id];
    if (!before(incarnation.created, ledger.audit) || before(incarnation.ended, ledger.audit)) continue;
    const bool is_overdue = std::ranges::count(overdue, id) > 0;
    const bool is_being_stopped =
        incarnation.last_try &&
        ledger.time_of(ledger.audit) - ledger.time_of(incarnation.last_try) < longest_stop;
    if (!is_overdue && (is_being_stopped || !is_forgotten(ledger, id, ledger.audit))) continue;
    judgement.violations.push_back(
        {.kind = "sandbox",
         .at = ledger.audit,
         .causes = {incarnation.created},
         .summary =
             fmt::format("{} was still {} {}", ledger.describe(id),
                         incarnation.is_paused_at(ledger.audit) ? "kept, paused," : "running",
                         is_overdue             ? "after every timeout had passed"
                         : incarnation.last_try ? "long after its stop had failed"
                                                : "long after it was made, and was never handed out")});
  }
}

/// Whether the provider has kept it for its conversation. One whose last caller was cut off, or whose stop
/// has failed, is lost instead.
bool is_kept(const Ledger& ledger, IncarnationId id) {
  if (ledger.scenario.provider->has(Trait::OneSandboxEach)) return true;
  const Hold* last = ledger.last_hold(id, ledger.audit);
  if (last == nullptr ||
      (ledger[id].last_try && before(last->began, ledger[id].last_try) && ledger[id].ended == open_ended))
    return false;
  return ledger[last->caller].finished != open_ended &&
         ledger[last->caller].finished == ledger[last->caller].ended;
}

/// Each sandbox that is its conversation's second or later, with the one before it.
std::vector<std::pair<IncarnationId, IncarnationId>> pairs_alive_at(const Ledger& ledger, EventId from) {
  std::vector<std::pair<IncarnationId, IncarnationId>> pairs;
  if (!ledger.scenario.provider->has(Trait::Handles)) return pairs;
  std::map<size_t, std::vector<size_t>> by_thread;
  for (size_t second = 0; second < ledger.incarnations.size(); ++second) {
    const IncarnationRecord& later = ledger.incarnations[second];
    if (!later.thread || !before(from, later.ended)) continue;
    for (const size_t first : by_thread[later.thread.index()]) {
      const IncarnationRecord& earlier = ledger.incarnations[first];
      if (before(later.created, earlier.ended) && image_of(ledger, earlier) == image_of(ledger, later) &&
          is_kept(ledger, IncarnationId{first}) && is_kept(ledger, IncarnationId{second}))
        pairs.emplace_back(first, second);
    }
    by_thread[later.thread.index()].push_back(second);
  }
  return pairs;
}

/// A lease must lapse, a grace of two minutes pass, and a periodic check come round before and after each.
constexpr Duration time_to_reconcile = 6min;

void judge_duplicates(const Ledger& ledger, const std::vector<IncarnationId>& overdue, Judgement& judgement) {
  const Duration bound = ledger.settings.lease + time_to_reconcile;
  for (const auto& [first_id, second_id] : pairs_alive_at(ledger, ledger.faults_over)) {
    // That one is lost and not kept, and has been told as a leak.
    if (std::ranges::count(overdue, first_id) > 0) continue;
    const IncarnationRecord& first = ledger[first_id];
    const IncarnationRecord& second = ledger[second_id];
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

void judge_accessories(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  std::map<std::string_view, std::pair<EventId, EventId>> first_and_last;
  for (size_t index = 0; index < ledger.audit.index(); ++index) {
    if (const auto* accessory = trace.events[index].as<event::Accessory>())
      first_and_last.try_emplace(trace.text(accessory->what), index, index).first->second.second =
          EventId{index};
  }
  for (const auto& [what, events] : first_and_last) {
    const auto [made, last] = events;
    if (!trace[last].as<event::Accessory>()->is_left_over ||
        ledger.time_of(ledger.audit) - ledger.time_of(last) < longest_stop)
      continue;
    judgement.violations.push_back(
        {.kind = "accessory",
         .at = ledger.audit,
         .causes = {made},
         .summary = fmt::format("{} was still there long after it had no {}", what.substr(0, what.find('#')),
                                info(ledger.scenario.backend).unit)});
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

std::vector<IncarnationId> suspected_leaks(const Ledger& ledger) {
  std::vector<IncarnationId> suspects;
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationId id{index};
    if (ledger[id].ended == open_ended && is_forgotten(ledger, id, open_ended)) suspects.push_back(id);
  }
  for (const auto& [first, second] : pairs_alive_at(ledger, EventId{ledger.trace.events.size() - 1}))
    suspects.push_back(first);
  return suspects;
}

void judge_leaks(const Ledger& ledger, Judgement& judgement) {
  if (ledger.audit == open_ended) return;
  judgement.judged += std::ssize(ledger.incarnations);
  const std::vector<IncarnationId> overdue = Leftovers{ledger}.overdue;
  judge_sandboxes(ledger, overdue, judgement);
  judge_duplicates(ledger, overdue, judgement);
  judge_accessories(ledger, judgement);
  // A config with no timeout keeps idle sandboxes on purpose, and what goes with them.
  if (ledger.settings.has_timeout()) judge_leases_and_clients(ledger, judgement);
}

}  // namespace sandglass
