#include <fmt/core.h>

#include "model/invariant.hpp"

namespace sandglass {
namespace {

constexpr bool is_port(Address address) {
  return static_cast<int32_t>(address) <= UINT16_MAX;
}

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

/// Whether the poll was meant for that sandbox: its address is its own for good, or the caller has just been
/// told of it.
bool is_meant_for(const Ledger& ledger, IncarnationId reached, size_t now) {
  constexpr Duration just_now = 1min;
  if (info(ledger.scenario.backend).has(BackendTrait::AddressesAreIds)) return true;
  const std::vector<Event>& events = ledger.trace.events;
  for (size_t index = now; index > ledger[reached].created.index(); --index) {
    const Event& event = events[index];
    const auto* exposed = event.as<event::Exposed>();
    if (exposed != nullptr && exposed->incarnation == reached && !is_port(exposed->address)) return true;
    const auto* listed = event.as<event::Listed>();
    if (listed != nullptr && event.caller == events[now].caller && events[now].at - event.at <= just_now &&
        (!listed->only || listed->only == reached))
      return true;
  }
  return false;
}

/// A sandbox that is nobody's may serve any conversation, but only one at a time.
void judge_loan(const Ledger& ledger, EventId request, Judgement& judgement) {
  const Event& event = ledger.trace[request];
  const auto& landed = std::get<event::RequestLanded>(event.what);
  const ThreadId thread = ledger[event.caller].thread;
  const auto other = std::ranges::find_if(ledger.holds, [&](const Hold& hold) {
    return hold.incarnation == landed.incarnation && hold.covers(request) &&
           ledger[hold.caller].thread != thread && !ledger.dormant(hold, request);
  });
  if (landed.request == Request::Probe || other == ledger.holds.end()) return;
  judgement.violations.push_back(
      {.kind = "shared",
       .at = request,
       .offender = request,
       .causes = {other->set_up ? other->set_up : other->began},
       .summary = fmt::format("a {} for {} on {} reached {}, which {} was holding", name_of(landed.request),
                              ledger.trace.name(thread), ledger.trace.name(event.gateway),
                              ledger.describe(landed.incarnation),
                              ledger.trace.name(ledger[other->caller].thread))});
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
    if (!reached.thread) judge_loan(ledger, EventId{index}, judgement);
    if (!reached.thread || reached.thread == thread) continue;
    if (landed->request == Request::Probe && is_meant_for(ledger, landed->incarnation, index)) continue;
    judgement.violations.push_back(
        {.kind = how_misled(ledger, thread, landed->incarnation, index),
         .at = EventId{index},
         .offender = EventId{index},
         .causes = {reached.created},
         .summary = fmt::format("a {} for {} on {} reached {}", name_of(landed->request), trace.name(thread),
                                trace.name(event.gateway), ledger.describe(landed->incarnation))});
  }
  judge_residue(ledger, judgement);
}

}  // namespace sandglass
