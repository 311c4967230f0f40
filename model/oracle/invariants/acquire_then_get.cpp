#include <fmt/core.h>

#include <algorithm>

#include "model/invariant.hpp"

namespace sandglass {
namespace {

/// Whether something that the gateway can see may have told it that the sandbox is idle, or a peer's.
bool seems_not_in_use(const Ledger& ledger, const Hold& hold, EventId now) {
  const Trace& trace = ledger.trace;
  const CallerRecord& holder = ledger[hold.caller];
  const Duration idle_timeout = ledger.settings.idle_timeout;
  Time last_get = ledger.time_of(hold.began);
  Duration jumped{};
  for (size_t index = std::min(holder.began.index(), ledger.had_since(hold).index()); index <= now.index();
       ++index) {
    const Event& event = trace.events[index];
    if (const auto* fault = event.as<event::FaultStruck>()) {
      if (fault->action == Action::ClockJump && event.gateway == holder.gateway)
        jumped += *ledger.scenario.steps[fault->step.index()].by;
    } else if (const auto* change = event.as<event::LeaseChanged>()) {
      if (change->cause == LeaseCause::Written && event.gateway != holder.gateway &&
          ledger.is_lease_on(*change, ledger[hold.incarnation]))
        return true;
    } else if (event.as<event::Got>() != nullptr && event.caller == hold.caller) {
      if (idle_timeout > 0s && event.at - last_get + std::max(jumped, Duration{0}) >= idle_timeout)
        return true;
      last_get = event.at;
    }
  }
  return false;
}

bool may_let_go(const Ledger& ledger, const Hold& hold, EventId now) {
  const IncarnationRecord& sandbox = ledger[hold.incarnation];
  const CallerRecord& holder = ledger[hold.caller];
  const auto shares = [&](const CallerRecord& other) {
    return &other != &holder && other.thread == holder.thread && before(other.began, now) &&
           before(holder.began, other.ended);
  };
  return before(sandbox.first_stop, now) || before(sandbox.ended, now) ||
         std::ranges::any_of(ledger.callers, shares) || seems_not_in_use(ledger, hold, now);
}

void judge_lost_handle(const Ledger& ledger, EventId got, Judgement& judgement) {
  const CallerId caller = ledger.trace[got].caller;
  const auto hold = std::ranges::find_if(
      ledger.holds, [&](const Hold& each) { return each.caller == caller && each.covers(got); });
  if (hold == ledger.holds.end()) return;
  ++judgement.judged;
  if (may_let_go(ledger, *hold, got)) {
    ++judgement.excused;
    return;
  }
  judgement.violations.push_back(
      {.kind = "dropped",
       .at = got,
       .causes = {hold->began},
       .summary = fmt::format("{} dropped {} under its {}, though it was running and no peer had taken it",
                              ledger.trace.name(ledger[caller].gateway), ledger.describe(hold->incarnation),
                              name_of(ledger[caller].kind))});
}

void judge_gets(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  std::vector<EventId> first_holds(ledger.callers.size(), open_ended);
  for (const Hold& hold : ledger.holds) {
    EventId& first = first_holds[hold.caller.index()];
    first = std::min(first, hold.set_up ? hold.set_up : hold.began, before);
  }
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const Event& event = trace.events[index];
    const auto* got = event.as<event::Got>();
    if (got == nullptr) continue;
    if (!got->after_acquire) {
      if (!got->ok && before(first_holds[event.caller.index()], EventId{index}))
        judge_lost_handle(ledger, EventId{index}, judgement);
      continue;
    }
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

/// Whether the platform has ended the caller's sandbox, or the conversation's latest.
bool has_lost_sandbox(const Ledger& ledger, CallerId caller, EventId now) {
  const auto is_lost = [&](const IncarnationRecord& sandbox) {
    return before(sandbox.ended, now) && !ledger.was_stopped(sandbox);
  };
  const auto held = std::find_if(ledger.holds.rbegin(), ledger.holds.rend(), [&](const Hold& each) {
    return each.caller == caller && before(each.began, now);
  });
  if (held != ledger.holds.rend() && is_lost(ledger[held->incarnation])) return true;
  const ThreadId thread = ledger[caller].thread;
  const auto latest = std::find_if(
      ledger.incarnations.rbegin(), ledger.incarnations.rend(),
      [&](const IncarnationRecord& each) { return each.thread == thread && before(each.created, now); });
  return latest != ledger.incarnations.rend() && is_lost(*latest);
}

// A handle that fails a call without trying the sandbox was closed under its caller, or is broken.
// A download is left out, since it may rightly refuse a path.
void judge_handles(const Ledger& ledger, Judgement& judgement) {
  for (const MethodRecord& call : ledger.methods) {
    if (call.method != Method::Execute && call.method != Method::Upload) continue;
    const CallerRecord& caller = ledger[call.caller];
    if (call.ok || call.sent_request || !before(call.ended, caller.ended)) continue;
    ++judgement.judged;
    // A provider may rightly not try a sandbox that it knows to be gone, or whose preparation has failed.
    if (call.first_failed || has_lost_sandbox(ledger, call.caller, call.ended)) {
      ++judgement.excused;
      continue;
    }
    judgement.violations.push_back(
        {.kind = "closed-handle",
         .at = call.ended,
         .summary = fmt::format("{}'s {} on {} got a handle that failed without trying the sandbox",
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
