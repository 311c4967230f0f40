#include <algorithm>

#include "model/catalog/fault.hpp"
#include "model/ledger.hpp"

// A fault excuses the callers that it reaches, for as long as recovery may take.
namespace sandglass {
namespace {

/// A pause or a jump that is shorter than this is within what any machine does.
constexpr Duration noticeable = 1s;

bool holds_code_up(Action action) {
  return action == Action::Pause || action == Action::Stall || action == Action::Suspend;
}

bool is_noticeable(const Step& fault) {
  if (fault.action == Action::ClockJump) return abs(*fault.by) >= noticeable;
  if (fault.action == Action::Stall) return fault.takes.value_or(0s) >= noticeable;
  return !holds_code_up(fault.action) || fault.lasts.value_or(forever) >= noticeable;
}

/// What can have led to one caller's trouble at one moment.
class Reaching {
 public:
  Reaching(const Ledger& ledger, CallerId caller, EventId trouble)
      : ledger_(ledger),
        trace_(ledger.trace),
        id_(caller),
        caller_(ledger[caller]),
        trouble_(trouble),
        competes_(trace_.declared.pooled || ledger.has_hard_cap()) {
    for (const MethodRecord& each : ledger.methods) {
      if (each.caller == caller && before(each.began, trouble)) method_ = &each;
    }
  }

  bool is_from(const FaultRecord& fault) const {
    const Step& step = *fault.step;
    if (!before(fault.struck, trouble_) || !is_noticeable(step)) return false;
    if (!fault.hits.empty())
      return std::ranges::any_of(fault.hits, [&](EventId hit) { return is_from_hit(step, hit); });
    const Effect effect = fault_of(step.action).effect;
    if (effect == Effect::SandboxDied) return is_from_death(fault);
    if (!is_recent(fault.struck, fault.span())) return false;
    if (effect == Effect::LeaseVanished) return concerns_its_keys(fault.struck);
    return !fault.gateway || is_involved(fault.gateway);
  }

 private:
  Duration since(EventId event) const { return ledger_.time_of(trouble_) - ledger_.time_of(event); }
  bool is_recent(EventId event, Duration lasts) const {
    return since(event) <= lasts + ledger_.settings.time_to_recover();
  }

  /// Where conversations share a pool or a cap, what befalls one can leave another with no sandbox.
  bool needs_the_pool() const {
    return competes_ &&
           (method_ == nullptr || method_->method == Method::Acquire || !has_hold_before_method());
  }

  bool has_hold_before_method() const {
    return std::ranges::any_of(ledger_.holds, [&](const Hold& hold) {
      return hold.caller == id_ && before(hold.began, method_->began) && before(method_->began, hold.ended);
    });
  }

  bool is_its(const IncarnationRecord& sandbox) const {
    return competes_ || sandbox.thread == caller_.thread;
  }

  bool is_from_hit(const Step& step, EventId hit) const {
    const Event& event = trace_[hit];
    const Duration takes = step.takes.value_or(0s);
    if (!before(hit, trouble_)) return false;
    // A client with no timeout, or a patient one, learns of it late.
    if (event.caller == id_ && method_ != nullptr && before(method_->began, hit)) return true;
    if (event.caller == id_ && !trace_.declared.has_get &&
        fault_of(step.action).effect == Effect::SandboxDied)
      return true;
    if (!is_recent(hit, takes)) return false;
    const std::string_view about = trace_.text(event.as<event::FaultHit>()->about);
    const bool is_its_own = about == trace_.threads[caller_.thread.index()].name ||
                            (event.caller && ledger_[event.caller].thread == caller_.thread);
    if (is_its_own) return !has_recovered(hit, takes);
    if (needs_the_pool()) return true;
    // A timer's work is for all of its gateway's sandboxes.
    if (!event.caller && about.empty()) return !event.gateway || is_involved(event.gateway);
    // The call that was hit may have had a lock that this caller has waited for.
    return event.gateway == caller_.gateway && event.caller &&
           before(caller_.began, ledger_[event.caller].ended) && method_ != nullptr &&
           since(method_->began) >= noticeable && since(hit) <= since(method_->began) + takes;
  }

  /// Whether its gateway has since begun a turn of the conversation, and brought that to a good end.
  bool has_recovered(EventId hit, Duration takes) const {
    return std::ranges::any_of(ledger_.callers, [&](const CallerRecord& other) {
      return other.ok && other.thread == caller_.thread && other.gateway == caller_.gateway &&
             before(other.finished, caller_.began) && has_run_a_command(other) &&
             ledger_.time_of(other.began) > ledger_.time_of(hit) + takes;
    });
  }

  bool has_run_a_command(const CallerRecord& caller) const {
    return std::ranges::any_of(ledger_.methods, [&](const MethodRecord& call) {
      return call.method == Method::Execute && &ledger_[call.caller] == &caller;
    });
  }

  bool is_from_death(const FaultRecord& fault) const {
    const EventId next{fault.struck.index() + 1};
    const bool is_out =
        trace_[next].as<event::Ended>() != nullptr || trace_[next].as<event::Paused>() != nullptr;
    const IncarnationId dead = is_out ? ledger_.sandbox_of(next) : IncarnationId{};
    const bool is_held = std::ranges::any_of(
        ledger_.holds, [&](const Hold& hold) { return hold.caller == id_ && hold.incarnation == dead; });
    if (is_held && !trace_.declared.has_get &&
        since(fault.struck) - since(caller_.began) <= ledger_.settings.time_to_recover())
      return true;
    return is_recent(fault.struck, 0s) &&
           (is_held || needs_the_pool() || fault.step->thread == trace_.threads[caller_.thread.index()].name);
  }

  /// False if all that the store has lost were leases on the sandboxes of others.
  bool concerns_its_keys(EventId struck) const {
    size_t index = struck.index() + 1;
    for (; index < trouble_.index(); ++index) {
      const auto* change = trace_.events[index].as<event::LeaseChanged>();
      if (change == nullptr || change->cause != LeaseCause::Lost) break;
      const auto leased = std::ranges::find_if(ledger_.incarnations, [&](const IncarnationRecord& sandbox) {
        return change->sandbox && ledger_.is_lease_on(*change, sandbox);
      });
      if (leased == ledger_.incarnations.end() || is_its(*leased)) return true;
    }
    return index == struck.index() + 1;
  }

  /// Whether the gateway has had to do with the conversation or its sandbox.
  bool is_involved(GatewayId gateway) const {
    return std::ranges::any_of(std::span{trace_.events}.first(trouble_.index()), [&](const Event& earlier) {
      if (earlier.gateway != gateway) return false;
      if (const auto* began = earlier.as<event::CallerBegan>())
        return competes_ || began->thread == caller_.thread;
      if (const auto* stop = earlier.as<event::StopSent>()) return is_its(ledger_[stop->incarnation]);
      const auto* change = earlier.as<event::LeaseChanged>();
      return change != nullptr && change->cause == LeaseCause::Written &&
             std::ranges::any_of(ledger_.incarnations, [&](const IncarnationRecord& sandbox) {
               return is_its(sandbox) && ledger_.is_lease_on(*change, sandbox);
             });
    });
  }

  const Ledger& ledger_;
  const Trace& trace_;
  CallerId id_;
  const CallerRecord& caller_;
  EventId trouble_;
  bool competes_;
  const MethodRecord* method_ = nullptr;  ///< its last before the trouble
};

}  // namespace

Duration Ledger::held_up(GatewayId gateway, Time from, Time until) const {
  Duration total{};
  for (const FaultRecord& fault : faults) {
    const Time began = time_of(fault.struck);
    if (!holds_code_up(fault.step->action) || fault.gateway != gateway || began > until) continue;
    // A suspension with no length lasts until some step resumes it.
    const Time ended = fault.step->lasts ? began + *fault.step->lasts : trace.end;
    total += std::max(ended - std::max(began, from), Duration{0});
  }
  return total;
}

const FaultRecord* Ledger::fault_behind(CallerId caller, EventId event) const {
  if (faults.empty()) return nullptr;
  const Reaching reaching{*this, caller, event};
  const auto last = std::find_if(faults.rbegin(), faults.rend(),
                                 [&](const FaultRecord& fault) { return reaching.is_from(fault); });
  return last == faults.rend() ? nullptr : &*last;
}

}  // namespace sandglass
