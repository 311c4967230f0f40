#include "model/oracle/decisions/decision.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/catalog/native_provider.hpp"
#include "model/oracle/decisions/titles.hpp"

namespace sandglass {
namespace {

bool is_kill(const Violation& violation) {
  return violation.invariant == "no-cross-instance-kill" || violation.invariant == "no-self-kill";
}

const Hold* latest_hold(const Ledger& ledger, CallerId caller, EventId now) {
  const auto hold = std::find_if(ledger.holds.rbegin(), ledger.holds.rend(), [&](const Hold& each) {
    return each.caller == caller && !before(now, each.began);
  });
  return hold == ledger.holds.rend() ? nullptr : &*hold;
}

/// A cancelled method may have left work behind on a thread, so it need not be under way still.
const MethodRecord* method_at(const Ledger& ledger, EventId event) {
  const auto method =
      std::find_if(ledger.methods.rbegin(), ledger.methods.rend(), [&](const MethodRecord& each) {
        return each.caller == ledger.trace[event].caller && before(each.began, event);
      });
  return method == ledger.methods.rend() ? nullptr : &*method;
}

Decision as_it_shows(const Ledger& ledger, const Violation& violation) {
  Decision decision{fmt::format("{}/{}", violation.invariant, violation.kind), violation.at,
                    join(violation.path, " ")};
  if (violation.offender) {
    decision.at = violation.offender;
    const std::string function = deciding_function(ledger, violation.offender);
    // Two `assert` statements of one invariant are two rules.
    decision.by = violation.kind == own_rule_kind ? decision.by + " " + function : function;
  } else if (violation.at == ledger.audit && !violation.causes.empty()) {
    decision.at = violation.causes.back();
  }
  return decision;
}

/// Without the last functions, if a start goes through them too, as through a wrapper of the `docker`
/// command. One of their file is always left.
std::span<const StackFrame> without_wrappers(const Ledger& ledger, std::span<const StackFrame> stack) {
  if (ledger.incarnations.empty()) return stack;
  const std::span<const StackFrame> start =
      ledger.trace.stack(ledger.trace[ledger.incarnations.front().created].stack);
  const auto own_end = std::ranges::mismatch(stack.rbegin(), stack.rend(), start.rbegin(), start.rend(), {},
                                             &StackFrame::function, &StackFrame::function);
  const auto shared = static_cast<size_t>(own_end.in1 - stack.rbegin());
  const auto in_file = static_cast<size_t>(std::ranges::count(stack, stack.back().file, &StackFrame::file));
  // Otherwise the same code both starts sandboxes and takes this step.
  return shared < in_file ? stack.first(stack.size() - shared) : stack;
}

}  // namespace

Decision Decisions::behind(const Violation& violation) {
  if (is_kill(violation)) return behind_kill(ledger_, violation);
  const std::string_view broken = violation.invariant;
  const CallerId caller = ledger_.trace[violation.at].caller;
  std::optional<Decision> decision;
  if (violation.kind == "residue") {
    // A mount is decided where its container is made.
    if (violation.offender) return {"mounts-anothers-folder", violation.offender};
    const Hold* hold = latest_hold(ledger_, caller, violation.at);
    decision = Decision{"lent-unwiped", hold != nullptr ? hold->began : violation.at};
  } else if (broken == "tenant-isolation") {
    decision = behind_wrong_address(violation);
    const bool is_poll = ledger_.trace[violation.at].as<event::RequestLanded>()->request == Request::Probe;
    if (is_poll || !contains(Names{"shared-sandbox", "address-reused"}, decision->name))
      decision = Decision{std::string{is_poll ? misled_poll : misled_command}, decision->at, decision->name};
  } else if (broken == "no-dead-handout") {
    decision =
        behind_dead_handout(ledger_, *std::ranges::find_if(ledger_.holds, [&](const Hold& hold) {
                              return hold.acquire >= 0 && ledger_.methods[hold.acquire].ended == violation.at;
                            }));
  } else if (broken == "acquire-then-get" || (broken == "serves" && violation.kind == "taken-away")) {
    decision = behind_lost_sandbox(caller, violation.at);
    const MethodRecord* call = method_at(ledger_, violation.at);
    const bool reached_out = call != nullptr && call->ended == violation.at && call->sent_request;
    if (!decision && broken == "serves") decision = behind_end_in_use(caller, violation.at);
    if (!decision && !reached_out) decision = behind_lost_handle(ledger_, violation.at);
  } else if (broken == "serves" && violation.kind == "call") {
    decision = behind_lost_sandbox(caller, violation.at);
    if (!decision) decision = behind_end_in_use(caller, violation.at);
  } else if (broken == "serves" && violation.kind == "acquire") {
    for (const Hold& set_up : ledger_.set_ups) {
      if (!decision && set_up.ended == violation.at) decision = behind_kill_of(set_up);
    }
  } else if (broken == "recovers" && !violation.causes.empty()) {
    decision = behind_lost_sandbox(ledger_.trace[violation.causes.front()].caller, violation.at);
  } else if (violation.kind == "hangs" && violation.offender) {
    decision =
        Decision{"no-deadlock/hang", violation.offender, deciding_function(ledger_, violation.offender)};
  } else if (broken == "no-leak" && violation.kind == "sandbox") {
    decision =
        behind_leak(ledger_, ledger_.trace[violation.causes.front()].as<event::Created>()->incarnation);
  }
  return decision ? *std::move(decision) : as_it_shows(ledger_, violation);
}

Site Decisions::site_of(const Violation& violation) {
  Site site = sandglass::site_of(violation, ledger_.trace);
  Decision decision = behind(violation);
  site.decision = std::move(decision.name);
  site.decided_by = std::move(decision.by);
  return site;
}

const std::vector<Violation>& Decisions::kills() {
  if (!kills_) {
    Judgement judgement;
    judge_cross_instance_kills(ledger_, judgement);
    judge_self_kills(ledger_, judgement);
    kills_ = std::move(judgement.violations);
  }
  return *kills_;
}

std::optional<Decision> Decisions::behind_kill_of(const Hold& hold) {
  const auto kill = std::ranges::find_if(kills(), [&](const Violation& each) {
    return ledger_.sandbox_of(each.at) == hold.incarnation && hold.covers(each.at);
  });
  if (kill == kills().end()) return std::nullopt;
  return behind_kill(ledger_, *kill);
}

std::optional<Decision> Decisions::behind_lost_sandbox(CallerId caller, EventId now) {
  const Hold* hold = latest_hold(ledger_, caller, now);
  if (hold == nullptr) return std::nullopt;
  if (auto kill = behind_kill_of(*hold)) return kill;
  const EventId ended = ledger_[hold->incarnation].ended;
  if (!before(ended, hold->began)) return std::nullopt;
  if (hold->acquire < 0) {
    // The handle may be one that another caller's acquire has made for a sandbox that was gone.
    const auto maker = std::find_if(ledger_.holds.rbegin(), ledger_.holds.rend(), [&](const Hold& each) {
      return each.acquire >= 0 && each.incarnation == hold->incarnation && before(ended, each.began) &&
             before(each.began, hold->began) && ledger_[each.caller].gateway == ledger_[caller].gateway;
    });
    if (maker == ledger_.holds.rend()) return Decision{"stale-handle", hold->began};
    hold = &*maker;
  }
  const MethodRecord& acquire = ledger_.methods[hold->acquire];
  if (before(ended, acquire.began) && !ledger_.was_stopped(ledger_[hold->incarnation]) &&
      !ledger_.backend_answered(acquire))
    return std::nullopt;
  return before(ended, acquire.began) ? behind_dead_handout(ledger_, *hold)
                                      : behind_ending_in_acquire(ledger_, acquire, hold->incarnation);
}

std::optional<Decision> Decisions::behind_end_in_use(CallerId caller, EventId now) {
  const Hold* hold = latest_hold(ledger_, caller, now);
  if (hold == nullptr) return std::nullopt;
  const IncarnationRecord& sandbox = ledger_[hold->incarnation];
  if (!before(sandbox.ended, now) || ledger_.was_stopped(sandbox)) return std::nullopt;
  if (ledger_.was_struck_down(sandbox)) {
    size_t got = now.index();
    const std::vector<Event>& events = ledger_.trace.events;
    while (got > hold->began.index() &&
           (events[got].caller != caller || events[got].as<event::Got>() == nullptr))
      --got;
    return Decision{"dead-handle-kept", EventId{got}};
  }
  if (hold->acquire >= 0 && sandbox.made_by == hold->acquire)
    return Decision{"made-short-lived", sandbox.created};
  return Decision{"handed-out-near-its-end", hold->began};
}

std::optional<Decision> Decisions::behind_wrong_address(const Violation& violation) {
  const MethodRecord* method = method_at(ledger_, violation.at);
  if (violation.kind == "shared" || method == nullptr) {
    const Hold* hold = latest_hold(ledger_, ledger_.trace[violation.at].caller, violation.at);
    return Decision{"shared-sandbox", hold == nullptr ? violation.at : hold->began};
  }
  std::optional<Decision> earlier;
  if (method->method == Method::Acquire) {
    for (size_t index = ledger_.incarnations.size(); index-- > 0;) {
      const IncarnationRecord& own = ledger_.incarnations[index];
      if (own.thread != ledger_[method->caller].thread || !before(own.ended, violation.at)) continue;
      if (before(method->began, own.ended) || was_winding_down(ledger_, IncarnationId{index}, method->began))
        earlier = behind_ending_in_acquire(ledger_, *method, IncarnationId{index});
      break;
    }
  } else {
    earlier = behind_lost_sandbox(method->caller, violation.at);
  }
  // These accept a wrong address. Any other only ends a sandbox, which is a cause of its own.
  const Names misleading{"found-while-stopping", "stale-address", "stopped-while-starting",
                         "stopped-by-peer-while-starting"};
  if (earlier && contains(misleading, earlier->name)) return earlier;
  const ThreadId thread = ledger_[method->caller].thread;
  for (size_t index = violation.at.index(); index-- > 0;) {
    const Event& event = ledger_.trace.events[index];
    const bool gives_address =
        event.as<event::Consulted>() != nullptr || event.as<event::Created>() != nullptr;
    if (gives_address && event.gateway == method->gateway && event.caller &&
        ledger_[event.caller].thread == thread)
      return Decision{"address-reused", EventId{index}};
  }
  return Decision{"address-reused", violation.at};
}

std::span<const StackFrame> deciding_frames(const Ledger& ledger, EventId event) {
  const std::span<const StackFrame> stack = ledger.trace.stack(ledger.trace[event].stack);
  if (stack.empty()) return stack;
  const NativeProvider* native = ledger.scenario.provider->native;
  const Names helpers = split_words(native == nullptr ? "" : native->helpers);
  const std::string_view last_file = stack.back().file;
  const auto only_carries_out = [&](const StackFrame& frame) {
    return last_file.empty() ? contains(helpers, frame.function) : frame.file == last_file;
  };
  size_t kept = stack.size();
  while (kept > 0 && only_carries_out(stack[kept - 1])) --kept;
  // Otherwise the provider is all in one file, below its entry or its adapter.
  if (kept >= 2) return stack.first(kept);
  const bool is_start = ledger.trace[event].as<event::Created>() != nullptr;
  return last_file.empty() || is_start ? stack : without_wrappers(ledger, stack);
}

std::string_view without_async(std::string_view function) {
  constexpr std::string_view twin = "_async";
  return function.substr(0, function.size() - (function.ends_with(twin) ? twin.size() : 0));
}

std::string deciding_function(const Ledger& ledger, EventId event) {
  const std::span<const StackFrame> frames = deciding_frames(ledger, event);
  const std::span<const StackFrame> stack = ledger.trace.stack(ledger.trace[event].stack);
  const bool ends_in_helper = frames.size() == stack.size() ||
                              (!stack.back().file.empty() && frames.back().file == stack.back().file);
  Names functions;
  for (const StackFrame& frame : frames.last(std::min<size_t>(frames.size(), ends_in_helper ? 2 : 1)))
    functions.push_back(without_async(frame.function));
  return join(functions, " > ");
}

EventId adoption_before(const Ledger& ledger, EventId stop, EventId otherwise) {
  const Trace& trace = ledger.trace;
  const IncarnationId sandbox = ledger.sandbox_of(stop);
  const auto is_own_hold = [&](const Hold& hold) {
    return hold.incarnation == sandbox && ledger[hold.caller].gateway == trace[stop].gateway &&
           before(hold.began, ledger[sandbox].first_stop);
  };
  const EventId listed = first_event(ledger, ledger[sandbox].created, stop, [&](const Event& event) {
    const auto* call = event.as<event::Call>();
    return call != nullptr && event.gateway == trace[stop].gateway && call->service == Service::Backend &&
           call->status == Status::Ok && contains(Names{"ps", "list"}, trace.text(call->operation));
  });
  if (!listed || std::ranges::any_of(ledger.holds, is_own_hold)) return otherwise;
  const std::span<const StackFrame> listing = deciding_frames(ledger, listed);
  const bool stops_at_once =
      listing.empty() ||
      std::ranges::count(trace.stack(trace[stop].stack), listing.back().function, &StackFrame::function) > 0;
  return stops_at_once ? otherwise : listed;
}

std::vector<EventId> lease_changes(const Ledger& ledger, IncarnationId sandbox, EventId until) {
  std::vector<EventId> changes;
  for (size_t index = 0; index < std::min(until.index(), ledger.trace.events.size()); ++index) {
    const auto* change = ledger.trace.events[index].as<event::LeaseChanged>();
    if (change != nullptr && !ledger.trace.text(change->sandbox).empty() &&
        ledger.is_lease_on(*change, ledger[sandbox]))
      changes.emplace_back(index);
  }
  return changes;
}

bool ends_a_process(const Event& event) {
  const auto* change = event.as<event::GatewayChanged>();
  return change != nullptr &&
         (change->state == GatewayState::Exited || change->state == GatewayState::Crashed);
}

EventId end_of_process(const Ledger& ledger, GatewayId gateway, EventId from, EventId until) {
  return first_event(ledger, from, until,
                     [&](const Event& event) { return event.gateway == gateway && ends_a_process(event); });
}

bool has_lived_on(const Ledger& ledger, EventId step, EventId until) {
  const GatewayId gateway = ledger.trace[step].gateway;
  return gateway && !end_of_process(ledger, gateway, step, until);
}

}  // namespace sandglass
