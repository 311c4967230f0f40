#include <fmt/core.h>

#include "model/invariant.hpp"

// An adapter's own invariants are judged in the guest, as the run goes. Here their verdicts are read.
namespace sandglass {
namespace {

/// The call that brought the change about. Only these have a stack in every run.
EventId call_behind(const Trace& trace, EventId change) {
  const Event& event = trace[change];
  if (const auto* ended = event.as<event::Ended>()) return ended->stop;
  const bool is_call = event.as<event::Created>() != nullptr || event.as<event::StopSent>() != nullptr ||
                       event.as<event::Paused>() != nullptr || event.as<event::Resumed>() != nullptr;
  return is_call && event.gateway ? change : EventId{};
}

}  // namespace

void judge_own_rule(std::string_view name, const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  if (const auto count = trace.rules_judged.find(name); count != trace.rules_judged.end())
    judgement.judged = count->second;
  for (const BrokenRule& broken : trace.broken_rules) {
    if (broken.rule != name) continue;
    judgement.violations.push_back(
        {.kind = own_rule_kind,
         .at = broken.at,
         .offender = broken.is_of_change ? call_behind(trace, broken.at) : EventId{},
         .summary = fmt::format("on {}, `{}` failed{}{}", broken.gateway, broken.code,
                                broken.message.empty() ? "" : ": ", broken.message),
         .path = {broken.code}});
  }
}

}  // namespace sandglass
