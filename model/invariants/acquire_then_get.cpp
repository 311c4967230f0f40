#include <fmt/core.h>

#include "model/invariant.hpp"

namespace sandglass {
namespace {

void judge_gets(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const Event& event = trace.events[index];
    const auto* got = event.as<event::Got>();
    if (got == nullptr || !got->after_acquire) continue;
    const CallerRecord& caller = ledger[event.caller];
    if (before(caller.ended, EventId{index})) continue;
    ++judgement.judged;
    if (got->ok) continue;
    judgement.violations.push_back(
        {.kind = caller.kind == CallerKind::Upload ? "upload-500" : "no-handle",
         .at = EventId{index},
         .summary =
             fmt::format("{}'s {} on {} acquired a sandbox, but get then returned nothing",
                         trace.name(caller.thread), name_of(caller.kind), trace.name(caller.gateway))});
  }
}

// A handle that fails a call without trying the sandbox was closed under its caller.
// A download is left out, since it may rightly refuse a path.
void judge_handles(const Ledger& ledger, Judgement& judgement) {
  for (const MethodRecord& call : ledger.methods) {
    if (call.method != Method::Execute && call.method != Method::Upload) continue;
    const CallerRecord& caller = ledger[call.caller];
    if (call.ok || call.sent_request || !before(call.ended, caller.ended)) continue;
    judgement.violations.push_back(
        {.kind = "closed-handle",
         .at = call.ended,
         .summary = fmt::format("{}'s {} on {} got a handle that was closed before it could use it",
                                ledger.trace.name(caller.thread), name_of(caller.kind),
                                ledger.trace.name(caller.gateway))});
  }
}

}  // namespace

void judge_acquire_then_get(const Ledger& ledger, Judgement& judgement) {
  judge_gets(ledger, judgement);
  judge_handles(ledger, judgement);
}

}  // namespace sandglass
