#include <fmt/core.h>

#include "model/invariant.hpp"

namespace sandglass {

void judge_recovery(const Ledger& ledger, Judgement& judgement) {
  if (ledger.faults_over == open_ended) return;
  const Trace& trace = ledger.trace;
  std::vector<EventId> last_try(trace.threads.size());
  std::vector<EventId> last_stuck(trace.threads.size());
  for (size_t index = ledger.faults_over.index(); index < trace.events.size(); ++index) {
    const Event& event = trace.events[index];
    if (event.as<event::CallerEnded>() != nullptr && ledger[event.caller].kind == CallerKind::FollowUp) {
      ++judgement.judged;
      last_try[ledger[event.caller].thread.index()] = EventId{index};
    }
    if (event.as<event::Stuck>() != nullptr && ledger[event.caller].kind == CallerKind::FollowUp)
      last_stuck[ledger[event.caller].thread.index()] = EventId{index};
    const auto* gave_up = event.as<event::GaveUp>();
    if (gave_up == nullptr) continue;
    const EventId tried = last_try[gave_up->thread.index()];
    Violation violation{
        .kind = tried ? "keeps-failing" : "hangs",
        .at = EventId{index},
        .offender = tried ? EventId{} : last_stuck[gave_up->thread.index()],
        .summary = fmt::format("with the faults over, {} could not run a command on {} for {}",
                               trace.name(gave_up->thread), trace.name(event.gateway),
                               format_duration(gave_up->after))};
    if (tried) violation.causes.push_back(tried);
    judgement.violations.push_back(std::move(violation));
  }
}

}  // namespace sandglass
