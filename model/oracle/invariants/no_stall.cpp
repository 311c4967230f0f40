#include <fmt/core.h>

#include "model/invariant.hpp"

namespace sandglass {

void judge_stalls(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  judgement.judged += std::ssize(ledger.callers);
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const Event& event = trace.events[index];
    const EventId id{index};
    if (const auto* blocked = event.as<event::LoopBlocked>()) {
      const Duration lasted = event.at - blocked->since;
      // A slow service is no excuse, since a loop should not wait for one at all.
      if (lasted - ledger.held_up(event.gateway, blocked->since, event.at) < longest_loop_block) {
        ++judgement.excused;
        continue;
      }
      judgement.violations.push_back(
          {.kind = "loop-blocked",
           .at = id,
           .offender = id,
           .summary = fmt::format("{} blocked its event loop, and so all of its callers, for {:.1f} s",
                                  trace.name(event.gateway), to_seconds(lasted))});
    } else if (const auto* late = event.as<event::AnsweredLate>()) {
      const CallerRecord& caller = ledger[event.caller];
      if (before(caller.ended, id) || ledger.fault_behind(event.caller, id) != nullptr) {
        ++judgement.excused;
        continue;
      }
      judgement.violations.push_back(
          {.kind = "late",
           .at = id,
           .summary = fmt::format("with no fault in play, {}'s {} on {} waited {:.1f} s, past its timeout",
                                  trace.name(caller.thread), name_of(caller.kind), trace.name(caller.gateway),
                                  to_seconds(late->took))});
    }
  }
}

}  // namespace sandglass
