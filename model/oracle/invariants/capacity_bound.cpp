#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/invariant.hpp"

// For most providers `replicas` is a soft cap for each gateway: sandboxes in use may exceed it, but a
// gateway that has reached it promises to stop an idle one before it makes another. A hard cap is a limit
// for the whole deployment if its gateways share Redis, and otherwise for each process; an adapter says
// which.
namespace sandglass {
namespace {

/// Lets a long run's judge skip the sandboxes that are long gone.
class LastEnds {
 public:
  explicit LastEnds(const Ledger& ledger) {
    for (const IncarnationRecord& each : ledger.incarnations)
      ends_.push_back(std::max(each.ended.value(), ends_.empty() ? 0 : ends_.back()));
  }

  /// The first so many sandboxes have all ended by then.
  size_t ended_before(EventId event) const {
    return static_cast<size_t>(std::ranges::lower_bound(ends_, event.value()) - ends_.begin());
  }

 private:
  std::vector<int32_t> ends_;
};

/// A stop that another of the gateway's threads had decided on may be sent this much later, since closing a
/// client waits for its call.
constexpr Duration stop_in_preparation = 60s;
/// The rest of its preparation is a round trip or two, so only what happens as soon as this can call it off.
constexpr Duration last_checks = 5s;

/// That long after `event`, not counting the time for which the gateway was held up.
Time gateway_time_after(const Ledger& ledger, EventId event, Duration wait) {
  const Time from = ledger.time_of(event);
  return from + wait + ledger.held_up(ledger.trace[event].gateway, from, from + wait);
}

/// A stop counts even if it finds nothing, since the gateway cannot know that one of its own has gone.
bool tried_to_stop(const Ledger& ledger, const MethodRecord& acquire, EventId created) {
  const Time until = gateway_time_after(ledger, created, stop_in_preparation);
  const Time last_chance = gateway_time_after(ledger, created, last_checks);
  const std::vector<Event>& events = ledger.trace.events;
  for (size_t index = acquire.began.index(); index < events.size() && events[index].at < until; ++index) {
    const Event& event = events[index];
    if (event.gateway != acquire.gateway) continue;
    if (event.as<event::StopSent>() != nullptr || event.as<event::StopMissed>() != nullptr ||
        event.as<event::Paused>() != nullptr)
      return true;
    if (event.as<event::GatewayChanged>() != nullptr) return event.at < last_chance;
    const auto* failed = event.as<event::CallFailed>();
    if (failed != nullptr && failed->service != Service::Sandbox && event.at < last_chance + last_checks)
      return true;
  }
  return false;
}

/// A stop in preparation is called off when the lease is taken over, lost or given up.
bool soon_disowned(const Ledger& ledger, IncarnationId incarnation, EventId created) {
  const Trace& trace = ledger.trace;
  const Time until = gateway_time_after(ledger, created, last_checks);
  for (const Event& event : std::span{trace.events}.subspan(created.index())) {
    if (event.at >= until) break;
    const auto* change = event.as<event::LeaseChanged>();
    if (change == nullptr || !ledger.is_lease_on(*change, ledger[incarnation])) continue;
    if (change->cause != LeaseCause::Written || event.gateway != trace[created].gateway) return true;
  }
  return false;
}

/// Whether the gateway restarted, lost a call, or saw this sandbox's lease change hands: each may
/// rightly leave it unsure that the sandbox is its own.
bool undisturbed(const Ledger& ledger, IncarnationId incarnation, GatewayId gateway, EventId from,
                 EventId to) {
  const Trace& trace = ledger.trace;

  for (size_t index = from.index(); index < to.index(); ++index) {
    const Event& event = trace.events[index];
    const auto* failed = event.as<event::CallFailed>();
    const bool lost_call = failed != nullptr && failed->status != Status::CommandFailed;
    if (event.gateway == gateway && (event.as<event::GatewayChanged>() != nullptr || lost_call)) return false;
    const auto* change = event.as<event::LeaseChanged>();
    if (change != nullptr && ledger.is_lease_on(*change, ledger[incarnation])) return false;
  }
  return true;
}

/// Whether every caller of the thread had released by `from`, and none came before `to`.
bool idle(const Ledger& ledger, const Hold& last, EventId from, EventId to) {
  const CallerRecord& holder = ledger[last.caller];
  if (last.ended == open_ended) return false;
  // A run that has come to its proper end has no more use for its sandbox, whether or not it said so.
  const bool is_done = holder.kind == CallerKind::Turn && holder.ok && last.ended == holder.finished;
  if (!is_done && ledger.trace[last.ended].as<event::MethodBegan>() == nullptr) return false;
  return std::ranges::none_of(ledger.callers, [&](const CallerRecord& caller) {
    const bool overlaps = before(caller.began, to) && before(from, caller.ended);
    const bool came_later = before(caller.began, to) && before(holder.ended, caller.ended);
    return caller.thread == holder.thread && (overlaps || came_later);
  });
}

/// `created` may be where it is resumed.
void judge_creation(const Ledger& ledger, const LastEnds& last_ends, const MethodRecord& acquire,
                    IncarnationId made, EventId created, Judgement& judgement) {
  std::vector<IncarnationId> alive;
  for (size_t index = last_ends.ended_before(acquire.began); index < ledger.incarnations.size(); ++index) {
    const IncarnationRecord& other = ledger.incarnations[index];
    if (!before(other.created, created)) break;
    if (before(other.ended, acquire.began) || other.is_paused_at(created)) continue;
    // A thread that is busy with one stop may have others lined up.
    if (before(other.first_stop, created) && ledger.trace[other.first_stop].gateway == acquire.gateway)
      return;
    if (before(created, other.ended) && other.thread != ledger[made].thread) alive.emplace_back(index);
  }
  if (std::ssize(alive) < ledger.settings.replicas) return;

  int kept = 0;
  int in_doubt = 0;
  const Hold* spare = nullptr;
  for (const IncarnationId incarnation : alive) {
    const Hold* last = ledger.last_hold(incarnation, created);
    if (last == nullptr || ledger[last->caller].gateway != acquire.gateway) continue;
    if (!before(last->began, acquire.began) || before(ledger[incarnation].first_stop, created)) continue;
    if (!undisturbed(ledger, incarnation, acquire.gateway, ledger.had_since(*last), created) ||
        soon_disowned(ledger, incarnation, created)) {
      ++in_doubt;
      continue;
    }
    ++kept;
    if (idle(ledger, *last, acquire.began, created)) spare = last;
  }
  if (kept + in_doubt < ledger.settings.replicas || tried_to_stop(ledger, acquire, created)) return;
  if (kept < ledger.settings.replicas || spare == nullptr) {
    judgement.excused += in_doubt > 0 ? 1 : 0;
    return;
  }
  judgement.violations.push_back(
      {.kind = "not-evicted",
       .at = created,
       .offender = created,
       .causes = {spare->ended},
       .summary =
           fmt::format("{} {} {} beyond its {} and left {} running idle", ledger.trace.name(acquire.gateway),
                       created == ledger[made].created ? "made" : "resumed", ledger.describe(made),
                       count_of(ledger.settings.replicas, "replica"), ledger.describe(spare->incarnation))});
}

/// Whether one life of the gateway made the sandbox, and no other gateway has used it, up to `now`.
bool counts_for(const Ledger& ledger, IncarnationId incarnation, GatewayId gateway, EventId now) {
  const EventId created = ledger[incarnation].created;
  const auto events = std::span{ledger.trace.events}.first(now.index()).subspan(created.index());
  return ledger.trace[created].gateway == gateway && std::ranges::none_of(events, [&](const Event& event) {
           const auto* landed = event.as<event::RequestLanded>();
           return event.gateway == gateway ? event.as<event::GatewayChanged>() != nullptr
                                           : landed != nullptr && landed->incarnation == incarnation;
         });
}

/// At `now` the sandbox is made, or resumed.
void judge_limit(const Ledger& ledger, const LastEnds& last_ends, IncarnationId made, EventId now,
                 Judgement& judgement) {
  const int limit = ledger.settings.replicas + ledger.settings.burst;
  const GatewayId gateway = ledger.trace[now].gateway;
  const Declared& declared = ledger.trace.declared;
  // Unless the adapter says otherwise, each gateway has a pool of its own.
  const bool shared = declared.hard_cap == HardCap::None ? ledger.settings.redis && !declared.pooled
                                                         : declared.hard_cap == HardCap::ForAll;
  std::vector<EventId> others;
  for (size_t index = last_ends.ended_before(now); index < ledger.incarnations.size(); ++index) {
    const IncarnationRecord& other = ledger.incarnations[index];
    if (before(now, other.created)) break;
    if (index == made.index() || before(other.ended, now) || other.is_paused_at(now) ||
        (declared.pooled && before(other.first_stop, now)))
      continue;
    if (shared || counts_for(ledger, IncarnationId{index}, gateway, now)) others.push_back(other.created);
  }
  if (std::ssize(others) < limit) return;
  judgement.violations.push_back(
      {.kind = "over-limit",
       .at = now,
       .offender = now,
       .causes = others,
       .summary =
           fmt::format("{} {} {} beyond the limit of {}", ledger.trace.name(gateway),
                       now == ledger[made].created ? "made" : "resumed", ledger.describe(made), limit)});
}

}  // namespace

void judge_capacity(const Ledger& ledger, Judgement& judgement) {
  const bool hard = ledger.has_hard_cap();
  const LastEnds last_ends{ledger};
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationRecord& made = ledger.incarnations[index];
    const int method = made.made_by;
    const bool pooled = ledger.trace.declared.pooled;
    if (method < 0 && !pooled && ledger.trace.declared.hard_cap == HardCap::None) continue;
    ++judgement.judged;
    if (hard || pooled) {
      judge_limit(ledger, last_ends, IncarnationId{index}, made.created, judgement);
      for (size_t resumed = 1; resumed < made.pauses.size(); resumed += 2)
        judge_limit(ledger, last_ends, IncarnationId{index}, made.pauses[resumed], judgement);
    } else {
      judge_creation(ledger, last_ends, ledger.methods[method], IncarnationId{index}, made.created,
                     judgement);
      for (size_t resumed = 1; resumed < made.pauses.size(); resumed += 2) {
        const EventId now = made.pauses[resumed];
        const auto acquire = std::ranges::find_if(ledger.methods, [&](const MethodRecord& each) {
          return each.caller == ledger.trace[now].caller && before(each.began, now) &&
                 before(now, each.ended);
        });
        if (acquire != ledger.methods.end())
          judge_creation(ledger, last_ends, *acquire, IncarnationId{index}, now, judgement);
      }
    }
  }
}

}  // namespace sandglass
