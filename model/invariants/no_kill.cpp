#include <fmt/core.h>

#include <algorithm>

#include "model/invariant.hpp"

// A kill is a gateway's stop that takes effect. It is judged when it lands, not when it is sent.
namespace sandglass {
namespace {

/// Whether the killer had a caller of its own on the sandbox while the victim held it.
bool was_shared(const Ledger& ledger, const Hold& victim, GatewayId killer, EventId stop) {
  return std::ranges::any_of(ledger.holds, [&](const Hold& other) {
    return other.caller != victim.caller && other.incarnation == victim.incarnation &&
           ledger[other.caller].gateway == killer && before(other.began, stop) &&
           before(ledger[victim.caller].began, other.ended) && before(victim.began, other.ended);
  });
}

Violation describe(const Ledger& ledger, const Hold& hold, EventId stop, EventId landing) {
  const Trace& trace = ledger.trace;
  const GatewayId killer = trace[stop].gateway;
  const CallerRecord& victim = ledger[hold.caller];
  const std::string sandbox = ledger.describe(hold.incarnation);
  const std::string holder =
      victim.gateway == killer ? fmt::format("its own {}", name_of(victim.kind))
                               : fmt::format("a {} on {}", name_of(victim.kind), trace.name(victim.gateway));
  Violation violation{.at = landing, .offender = stop, .causes = {hold.began}};
  if (before(stop, hold.began)) {
    violation.kind = "mid-stop";
    violation.summary =
        fmt::format("{} was stopping {} when it was handed to {}", trace.name(killer), sandbox, holder);
  } else {
    const bool shared = was_shared(ledger, hold, killer, stop);
    violation.kind = shared ? "shared" : "in-use";
    violation.summary = fmt::format("{} stopped {} while {} was {} it", trace.name(killer), sandbox, holder,
                                    shared ? "still sharing" : "using");
  }
  return violation;
}

void judge_kills(const Ledger& ledger, Judgement& judgement, bool on_own_gateway) {
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const EventId landing = ledger.incarnations[index].ended;
    if (!ledger.was_stopped(ledger.incarnations[index])) continue;
    const auto& end = std::get<event::Ended>(ledger.trace[landing].what);
    ++judgement.judged;
    const GatewayId killer = ledger.trace[end.stop].gateway;
    const auto victim = std::ranges::find_if(ledger.holds, [&](const Hold& hold) {
      return hold.incarnation == IncarnationId{index} && hold.covers(landing) &&
             (ledger[hold.caller].gateway == killer) == on_own_gateway && !ledger.dormant(hold, landing);
    });
    if (victim != ledger.holds.end()) {
      judgement.violations.push_back(describe(ledger, *victim, end.stop, landing));
    }
  }
}

}  // namespace

void judge_cross_instance_kills(const Ledger& ledger, Judgement& judgement) {
  judge_kills(ledger, judgement, false);
}

void judge_self_kills(const Ledger& ledger, Judgement& judgement) {
  judge_kills(ledger, judgement, true);
}

}  // namespace sandglass
