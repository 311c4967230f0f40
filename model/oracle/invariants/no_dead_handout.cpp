#include <fmt/core.h>

#include "model/invariant.hpp"

namespace sandglass {

void judge_dead_handouts(const Ledger& ledger, Judgement& judgement) {
  for (const Hold& hold : ledger.holds) {
    if (hold.acquire < 0) continue;
    ++judgement.judged;
    const MethodRecord& acquire = ledger.methods[hold.acquire];
    const EventId ended = ledger[hold.incarnation].ended;
    if (!before(ended, acquire.began)) continue;
    if (!ledger.backend_answered(acquire)) {
      ++judgement.excused;
      continue;
    }
    judgement.violations.push_back(
        {.kind = ledger.was_stopped(ledger[hold.incarnation]) ? "stopped" : "died",
         .at = acquire.ended,
         .offender = acquire.consulted,
         .causes = {ended},
         .summary = fmt::format("{} handed out {}, which had been gone for {:.1f} s",
                                ledger.trace.name(acquire.gateway), ledger.describe(hold.incarnation),
                                to_seconds(ledger.time_of(acquire.ended) - ledger.time_of(ended)))});
  }
}

}  // namespace sandglass
