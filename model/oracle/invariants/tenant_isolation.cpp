#include <fmt/core.h>

#include "model/invariant.hpp"

namespace sandglass {
namespace {

/// Why the thread's address led elsewhere: its own sandbox there had died or been stopped, or it never had
/// one.
std::string_view how_misled(const Ledger& ledger, ThreadId thread, IncarnationId reached, size_t now) {
  std::optional<Address> address;
  for (size_t index = now; index-- > 0;) {
    const auto* exposed = ledger.trace.events[index].as<event::Exposed>();
    if (exposed == nullptr) continue;
    if (!address && exposed->incarnation == reached) address = exposed->address;
    const IncarnationRecord& former = ledger[exposed->incarnation];
    if (address == exposed->address && former.thread == thread) {
      return ledger.was_stopped(former) ? "port-after-stop" : "port-after-death";
    }
  }
  return "shared";
}

}  // namespace

void judge_tenant_isolation(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const Event& event = trace.events[index];
    const auto* landed = event.as<event::RequestLanded>();
    if (landed == nullptr || !event.caller) continue;
    ++judgement.judged;
    const ThreadId thread = ledger[event.caller].thread;
    const IncarnationRecord& reached = ledger[landed->incarnation];
    // A sandbox that a provider made ahead of any caller belongs to nobody yet.
    if (!reached.thread || reached.thread == thread) continue;
    // Where an address is an id, a poll is meant for that sandbox, as before an eviction.
    if (landed->request == Request::Probe && info(ledger.scenario.backend).has(BackendTrait::AddressesAreIds))
      continue;
    judgement.violations.push_back(
        {.kind = how_misled(ledger, thread, landed->incarnation, index),
         .at = EventId{index},
         .offender = EventId{index},
         .causes = {reached.created},
         .summary = fmt::format("a {} for {} on {} reached {}", name_of(landed->request), trace.name(thread),
                                trace.name(event.gateway), ledger.describe(landed->incarnation))});
  }
}

}  // namespace sandglass
