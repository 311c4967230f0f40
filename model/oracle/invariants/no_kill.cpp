#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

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
  Violation violation{
      .at = landing, .offender = stop, .causes = {before(landing, hold.began) ? hold.set_up : hold.began}};
  if (before(stop, hold.set_up ? hold.set_up : hold.began)) {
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

EventId stop_that_ended(const Ledger& ledger, const IncarnationRecord& stopped) {
  return std::get<event::Ended>(ledger.trace[stopped.ended].what).stop;
}

/// A call that stops its own sandbox, as when it ends a command that has timed out, is no kill.
bool stopped_by_own_call(const Ledger& ledger, const Hold& hold, EventId stop) {
  return ledger.trace[stop].caller == hold.caller &&
         std::ranges::any_of(ledger.methods, [&](const MethodRecord& call) {
           return call.caller == hold.caller && call.method == Method::Execute && before(call.began, stop) &&
                  before(stop, call.ended);
         });
}

void judge_kills(const Ledger& ledger, Judgement& judgement, bool on_own_gateway) {
  std::map<size_t, const Hold*> first_victims;  // by incarnation
  std::set<size_t> dormant;
  for (const Hold& hold : ledger.holds) {
    const IncarnationRecord& held = ledger[hold.incarnation];
    if (!hold.covers(held.ended) || !ledger.was_stopped(held)) continue;
    const EventId stop = stop_that_ended(ledger, held);
    if (stopped_by_own_call(ledger, hold, stop)) continue;
    const GatewayId killer = ledger.trace[stop].gateway;
    if ((ledger[hold.caller].gateway == killer) != on_own_gateway) continue;
    if (ledger.dormant(hold, held.ended)) {
      dormant.insert(hold.incarnation.index());
    } else {
      first_victims.try_emplace(hold.incarnation.index(), &hold);
    }
  }
  judgement.excused =
      std::ranges::count_if(dormant, [&](size_t index) { return !first_victims.contains(index); });
  for (const IncarnationRecord& each : ledger.incarnations)
    judgement.judged += ledger.was_stopped(each) ? 1 : 0;
  for (const auto& [index, victim] : first_victims) {
    const IncarnationRecord& killed = ledger.incarnations[index];
    judgement.violations.push_back(describe(ledger, *victim, stop_that_ended(ledger, killed), killed.ended));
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
