#include <fmt/core.h>

#include "model/invariant.hpp"

namespace sandglass {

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
    judgement.violations.push_back(
        {.kind = landed->request == Request::Probe ? "poll" : "data",
         .at = EventId{index},
         .offender = EventId{index},
         .causes = {reached.created},
         .summary = fmt::format("a {} for {} on {} reached {}", name_of(landed->request), trace.name(thread),
                                trace.name(event.gateway), ledger.describe(landed->incarnation))});
  }
}

}  // namespace sandglass
