#include <algorithm>

#include "model/oracle/decisions/decision.hpp"

// A kill was decided where the killer last gained the right to stop the sandbox, or where the sign that a
// stop was under way gave out.
namespace sandglass {
namespace {

class KillReader {
 public:
  KillReader(const Ledger& ledger, const Violation& kill)
      : ledger_(ledger),
        trace_(ledger.trace),
        kind_(kill.kind),
        stop_(kill.offender),
        handed_(kill.causes.front()),
        sandbox_(trace_[stop_].as<event::StopSent>()->incarnation),
        killer_(trace_[stop_].gateway),
        victim_(trace_[handed_].gateway),
        changes_(lease_changes(ledger, sandbox_, kill.at)) {
    for (size_t index = 0; index < stop_.index(); ++index) {
      const Event& event = trace_.events[index];
      const auto* change = event.as<event::GatewayChanged>();
      if (change != nullptr && event.gateway == killer_ && change->state == GatewayState::Starting)
        killer_began_ = EventId{index};
    }
  }

  Decision decide() const {
    if (killer_ != victim_ && ledger_.settings.redis && !has_lease_of_its_own())
      return {"stale-handle", handed_};
    const EventId last_write = killers_last_change();
    const bool is_marked = last_write && change(last_write).state == LeaseState::Marked;
    if (is_marked) {
      if (auto failed = how_marker_failed(last_write)) return *std::move(failed);
    }
    if (kind_ == "shared") return {"users-not-counted", last_release()};
    if (killer_ != victim_ && changes_.empty() && !ledger_.settings.redis) return by_stop("no-shared-leases");
    const bool was_taken_first = victim_ != killer_ && is_marked && taken_by_victim_before(last_write);
    if (kind_ == "mid-stop" && !was_taken_first) return how_stop_went_unseen(is_marked);
    if (killer_ == victim_) return by_stop("stopped-in-use");
    const bool has_lease = last_write && last_write == last_change_before(stop_) &&
                           change(last_write).cause == LeaseCause::Written;
    return is_marked || has_lease ? how_lease_was_gained(last_write) : by_stop("stopped-unclaimed");
  }

 private:
  const event::LeaseChanged& change(EventId id) const { return *trace_[id].as<event::LeaseChanged>(); }

  Decision by_stop(std::string name) const {
    // An unmarked stop is wrong however the gateway came by the sandbox.
    const EventId at = name == "stopped-unmarked" ? stop_ : adoption_before(ledger_, stop_, stop_);
    return {std::move(name), at, deciding_function(ledger_, stop_)};
  }

  bool is_killers(EventId id) const {
    const LeaseCause cause = change(id).cause;
    return trace_[id].gateway == killer_ && before(killer_began_, id) &&
           (cause == LeaseCause::Written || cause == LeaseCause::Deleted);
  }

  template <class Matches>
  EventId last_change(EventId until, Matches matches) const {
    const auto found = std::find_if(changes_.rbegin(), changes_.rend(),
                                    [&](EventId id) { return before(id, until) && matches(id); });
    return found == changes_.rend() ? EventId{} : *found;
  }

  EventId last_change_before(EventId until) const {
    return last_change(until, [](EventId /*any*/) { return true; });
  }

  EventId killers_last_change() const {
    return last_change(stop_, [&](EventId id) { return is_killers(id); });
  }

  /// False if the victim came by `get` alone, after its gateway had lost the lease.
  bool has_lease_of_its_own() const {
    const auto* got = trace_[handed_].as<event::Got>();
    if (got == nullptr || got->after_acquire) return true;
    const EventId last = last_change_before(handed_);
    return last && (change(last).cause != LeaseCause::Written || trace_[last].gateway == victim_);
  }

  bool taken_by_victim_before(EventId mark) const {
    const EventId caller_began = ledger_[trace_[handed_].caller].began;
    return bool{last_change(mark, [&](EventId id) {
      return before(caller_began, id) && trace_[id].gateway == victim_ &&
             change(id).cause == LeaseCause::Written;
    })};
  }

  std::optional<Decision> how_marker_failed(EventId mark) const {
    const auto next = std::ranges::find_if(changes_, [&](EventId id) { return before(mark, id); });
    if (next == changes_.end() || !before(*next, handed_)) return std::nullopt;
    switch (change(*next).cause) {
      case LeaseCause::Lost: return Decision{"marker-lost", mark};
      case LeaseCause::Deleted: return Decision{"marker-cleared", *next};
      case LeaseCause::Written: return Decision{"marker-overwritten", *next};
      case LeaseCause::Expired: break;
    }
    return Decision{end_of_process(ledger_, killer_, mark, *next) ? "marker-outlived" : "marker-lapsed",
                    mark};
  }

  Decision how_stop_went_unseen(bool is_marked) const {
    if (is_marked) return {"handed-out-while-marked", handed_};
    if (ledger_.settings.redis || !changes_.empty()) return by_stop("stopped-unmarked");
    if (end_of_process(ledger_, killer_, stop_, handed_)) return {"stop-outlives-process", stop_};
    const EventId gave_up = first_event(ledger_, stop_, handed_, [&](const Event& event) {
      return event.task == trace_[stop_].task && event.as<event::CallFailed>() != nullptr;
    });
    return gave_up ? Decision{"stop-outlives-wait", stop_} : by_stop("stopped-unmarked");
  }

  Decision how_lease_was_gained(EventId last_write) const {
    EventId gained = last_write;
    EventId previous = last_change_before(gained);
    while (previous && is_killers(previous) && change(previous).cause == LeaseCause::Written)
      previous = last_change_before(gained = previous);
    if (before(gained, ledger_[trace_[handed_].caller].began)) return {"stale-handle", handed_};
    // A caller's own acquire takes the lease whatever its state, and whoever else is using the sandbox.
    if (trace_[gained].caller && ledger_[trace_[gained].caller].thread == ledger_[sandbox_].thread &&
        change(gained).state == LeaseState::Held && previous && change(previous).cause == LeaseCause::Written)
      return {"users-not-counted", gained};
    if (previous && change(previous).cause == LeaseCause::Written) return {"lease-taken-over", gained};
    if (may_think_it_its_own(gained)) return {"lease-reclaimed", gained};
    return {trace_[gained].at - first_seen_vacant() >= ledger_.settings.lease ? "adopted" : "adopted-early",
            gained};
  }

  /// Whether the killer had had the lease, and lost it too lately to be sure to know.
  bool may_think_it_its_own(EventId gained) const {
    const EventId own = last_change(gained, [&](EventId id) { return is_killers(id); });
    if (!own || change(own).cause != LeaseCause::Written) return false;
    const Time lost = trace_[*std::ranges::find_if(changes_, [&](EventId id) { return before(own, id); })].at;
    const Time now = trace_[gained].at;
    return now - lost - ledger_.held_up(killer_, lost, now) <= ledger_.settings.lease;
  }

  /// The earliest time at which the killer could have found a sandbox of this name with no lease.
  Time first_seen_vacant() const {
    EventId first = stop_;
    for (const IncarnationRecord& each : ledger_.incarnations) {
      if (trace_.text(each.name) != trace_.text(ledger_[sandbox_].name) || before(each.ended, killer_began_))
        continue;
      const EventId from = std::max(killer_began_, each.created, before);
      const EventId then = last_change_before(from);
      if (!then || change(then).cause != LeaseCause::Written) first = std::min(first, from, before);
    }
    for (const EventId id : changes_) {
      if (before(killer_began_, id) && change(id).cause != LeaseCause::Written)
        first = std::min(first, id, before);
    }
    return trace_[first].at;
  }

  /// Of the killer's own callers on the sandbox. For one that never releases, it is its hand-over.
  EventId last_release() const {
    EventId last;
    for (const Hold& hold : ledger_.holds) {
      if (hold.incarnation != sandbox_ || ledger_[hold.caller].gateway != killer_ ||
          !before(hold.ended, stop_))
        continue;
      const bool is_released = trace_[hold.ended].as<event::MethodBegan>() != nullptr;
      last = std::max(last, is_released ? hold.ended : hold.began, before);
    }
    return last ? last : stop_;
  }

  const Ledger& ledger_;
  const Trace& trace_;
  std::string_view kind_;
  EventId stop_;
  EventId handed_;
  IncarnationId sandbox_;
  GatewayId killer_;
  GatewayId victim_;
  std::vector<EventId> changes_;
  EventId killer_began_;
};

}  // namespace

Decision behind_kill(const Ledger& ledger, const Violation& kill) {
  if (ledger.trace[kill.at].as<event::Paused>() != nullptr)
    return {"paused-in-use", kill.at, deciding_function(ledger, kill.at)};
  return KillReader{ledger, kill}.decide();
}

}  // namespace sandglass
