#include <fmt/core.h>

#include <algorithm>

#include "model/invariant.hpp"

namespace sandglass {
namespace {

/// A provider notes a use a round trip or two before the call begins.
constexpr Duration leeway = 1s;

/// The start of the last call that a holder made, which is the earliest that a provider can count from.
Time last_use_of(const Ledger& ledger, const Hold& hold) {
  Time last = ledger.time_of(hold.began);
  for (const MethodRecord& call : ledger.methods) {
    if (call.caller == hold.caller && call.sent_request && hold.covers(call.began))
      last = std::max(last, ledger.time_of(call.began));
  }
  return last;
}

/// `replicas` is a promise too, and has the last word.
bool makes_room(const Ledger& ledger, EventId stop) {
  return std::ranges::count_if(ledger.incarnations, [&](const IncarnationRecord& each) {
           return before(each.created, stop) && before(stop, each.ended);
         }) >= ledger.settings.replicas + (ledger.trace[stop].caller ? 0 : 1);
}

}  // namespace

void judge_least_life(const Ledger& ledger, Judgement& judgement) {
  if (ledger.settings.keep_for <= 0s) return;
  const Trace& trace = ledger.trace;
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationId id{index};
    const EventId end = ledger[id].ended;
    const Hold* last = ledger.last_hold(id, end);
    // Under a hold, it is a kill or a failed call.
    if (end == open_ended || last == nullptr || before(end, last->ended)) continue;
    const auto& ended = std::get<event::Ended>(trace[end].what);
    if (ended.stop ? trace[ended.stop].as<event::StopSent>()->restarts : ledger.was_struck_down(ledger[id]))
      continue;
    ++judgement.judged;
    const Duration lived = trace[end].at - last_use_of(ledger, *last);
    if (lived + leeway >= ledger.settings.keep_for) continue;
    if (ended.stop && makes_room(ledger, ended.stop)) {
      ++judgement.excused;
      continue;
    }
    const std::string what =
        ended.stop ? fmt::format("{} stopped {}", trace.name(trace[ended.stop].gateway), ledger.describe(id))
                   : fmt::format("the time set for {} ran out", ledger.describe(id));
    judgement.violations.push_back(
        {.kind = "early-stop",
         .at = end,
         .offender = ended.stop ? ended.stop : ledger[id].created,
         .causes = {last->ended},
         .summary = fmt::format("{} {:.0f} s after its last use, where keep_for promises {:.0f} s", what,
                                to_seconds(lived), to_seconds(ledger.settings.keep_for))});
  }
}

}  // namespace sandglass
