#include <fmt/core.h>

#include <algorithm>

#include "model/invariant.hpp"

// A kill is a gateway's stop, restart or pause that takes effect. It is judged when it lands, not when it is
// sent.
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
  const bool is_set_up = trace[hold.began].as<event::RequestLanded>() != nullptr;
  const std::string holder =
      victim.gateway == killer ? fmt::format("its own {}", name_of(victim.kind))
                               : fmt::format("a {} on {}", name_of(victim.kind), trace.name(victim.gateway));
  const auto* sent = trace[stop].as<event::StopSent>();
  const std::string_view killers_name = killer ? trace.name(killer) : "the server";
  Violation violation{
      .at = landing, .offender = stop, .causes = {before(landing, hold.began) ? hold.set_up : hold.began}};
  if (before(stop, hold.set_up ? hold.set_up : hold.began)) {
    violation.kind = "mid-stop";
    violation.summary = fmt::format("{} was {} {} when it was {} {}", killers_name,
                                    sent->restarts ? "restarting" : "stopping", sandbox,
                                    is_set_up ? "set up for" : "handed to", holder);
  } else {
    const bool shared = was_shared(ledger, hold, killer, stop);
    violation.kind = shared ? "shared" : "in-use";
    violation.summary = fmt::format("{} {} {} while {} was {}", killers_name,
                                    sent == nullptr  ? "paused"
                                    : sent->restarts ? "restarted"
                                                     : "stopped",
                                    sandbox, holder,
                                    shared      ? "still sharing it"
                                    : is_set_up ? "setting it up"
                                                : "using it");
  }
  return violation;
}

/// For a pause, that is the landing itself.
EventId stop_behind(const Ledger& ledger, EventId landing) {
  const auto* ended = ledger.trace[landing].as<event::Ended>();
  return ended != nullptr ? ended->stop : landing;
}

/// A method that stops its own sandbox is no kill: it ends a command that has timed out, or gives up on a
/// set-up. Nor is a holder's own pause, which its next call may well end.
bool is_own_doing(const Ledger& ledger, const Hold& hold, EventId stop) {
  if (ledger.trace[stop].caller != hold.caller) return false;
  return ledger.trace[stop].as<event::Paused>() != nullptr ||
         ledger.trace[hold.began].as<event::RequestLanded>() != nullptr ||
         std::ranges::any_of(ledger.methods, [&](const MethodRecord& call) {
           return call.caller == hold.caller && call.method == Method::Execute && before(call.began, stop) &&
                  before(stop, call.ended);
         });
}

/// The moments at which a gateway took the sandbox out of service.
std::vector<EventId> landings_on(const Ledger& ledger, const IncarnationRecord& sandbox) {
  std::vector<EventId> landings;
  for (size_t index = 0; index < sandbox.pauses.size(); index += 2) {
    const EventId pause = sandbox.pauses[index];
    if (!ledger.trace[pause].as<event::Paused>()->has_expired) landings.push_back(pause);
  }
  if (ledger.was_stopped(sandbox)) landings.push_back(sandbox.ended);
  return landings;
}

/// `uses` are the sandbox's holds and set-ups.
void judge_landing(const Ledger& ledger, EventId landing, std::span<const Hold* const> uses,
                   bool on_own_gateway, Judgement& judgement) {
  const EventId stop = stop_behind(ledger, landing);
  bool is_dormant = false;
  ++judgement.judged;
  for (const Hold* hold : uses) {
    if (!hold->covers(landing) || is_own_doing(ledger, *hold, stop)) continue;
    if ((ledger[hold->caller].gateway == ledger.trace[stop].gateway) != on_own_gateway) continue;
    if (!ledger.dormant(*hold, landing))
      return judgement.violations.push_back(describe(ledger, *hold, stop, landing));
    is_dormant = true;
  }
  judgement.excused += is_dormant ? 1 : 0;
}

void judge_kills(const Ledger& ledger, Judgement& judgement, bool on_own_gateway) {
  std::vector<const Hold*> uses;
  for (const std::vector<Hold>* holds : {&ledger.holds, &ledger.set_ups}) {
    for (const Hold& hold : *holds) uses.push_back(&hold);
  }
  const auto sandbox_of = [](const Hold* hold) { return hold->incarnation.index(); };
  std::ranges::stable_sort(uses, {}, sandbox_of);
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const std::span<const Hold* const> own{std::ranges::lower_bound(uses, index, {}, sandbox_of),
                                           std::ranges::upper_bound(uses, index, {}, sandbox_of)};
    for (const EventId landing : landings_on(ledger, ledger.incarnations[index]))
      judge_landing(ledger, landing, own, on_own_gateway, judgement);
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
