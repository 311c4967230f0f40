#include <fmt/core.h>

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>

#include "model/basics/names.hpp"
#include "model/invariant.hpp"

namespace sandglass {
namespace {

/// No call of the workloads or the fakes keeps a lock nearly this long.
constexpr Duration endless_wait = 25min;

/// For each wait, a number that it shares with exactly the waits of its cycle.
std::vector<size_t> group_by_cycle(const Trace& trace, const std::vector<EventId>& waits) {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS> waits_for{waits.size()};
  for (size_t waiter = 0; waiter < waits.size(); ++waiter) {
    const TaskId holder = std::get<event::Waiting>(trace[waits[waiter]].what).holder;
    for (size_t other = 0; other < waits.size(); ++other) {
      if (trace[waits[other]].task == holder && trace[waits[other]].at == trace[waits[waiter]].at) {
        boost::add_edge(waiter, other, waits_for);
      }
    }
  }
  std::vector<size_t> groups(waits.size());
  boost::strong_components(waits_for, groups.data());
  return groups;
}

void judge_waits(const Trace& trace, const std::vector<EventId>& waits, Judgement& judgement) {
  const std::vector<size_t> groups = group_by_cycle(trace, waits);
  std::vector<Violation> endless;
  bool any_cycle = false;
  for (size_t index = 0; index < waits.size(); ++index) {
    const Event& event = trace[waits[index]];
    const auto& wait = std::get<event::Waiting>(event.what);
    Violation violation{.at = waits[index], .offender = waits[index]};
    for (size_t other = 0; other < waits.size(); ++other) {
      if (groups[other] == groups[index]) violation.causes.push_back(waits[other]);
    }
    if (violation.causes.size() > 1 || wait.holder == event.task) {
      if (violation.causes.front() != waits[index]) continue;
      any_cycle = true;
      violation.kind = "cycle";
      violation.at = violation.causes.back();
      violation.summary = fmt::format("{} deadlocked in a cycle of {}", trace.name(event.gateway),
                                      count_of(std::ssize(violation.causes), "wait"));
      judgement.violations.push_back(std::move(violation));
    } else if (event.at - wait.since >= endless_wait) {
      violation.kind = "endless-wait";
      violation.summary = fmt::format("a thread of {} has waited for {} since {}", trace.name(event.gateway),
                                      trace.text(wait.what), format_clock(wait.since));
      endless.push_back(std::move(violation));
    }
  }
  // Whatever queues up behind a cycle is its consequence, not another finding.
  if (!any_cycle) std::ranges::move(endless, std::back_inserter(judgement.violations));
}

/// A caller may be waiting for another to give a sandbox back, or for a fault to pass. Only the time after
/// those counts.
bool has_hung(const Ledger& ledger, EventId stuck) {
  const Event& event = ledger.trace[stuck];
  if (before(ledger[event.caller].ended, stuck)) return false;
  Time since = event.as<event::Stuck>()->since;
  for (const Hold& hold : ledger.holds) {
    if (hold.caller == event.caller || !before(hold.began, stuck)) continue;
    // One that is stuck itself gives nothing back.
    for (const MethodRecord& call : ledger.methods) {
      if (call.caller == hold.caller && before(call.began, stuck))
        since = std::max(since, ledger.time_of(before(call.ended, stuck) ? call.ended : call.began));
    }
  }
  const Duration reaping = std::min<Duration>(ledger.settings.idle_timeout, 10min);
  for (const FaultRecord& fault : ledger.faults) {
    if (before(fault.struck, stuck)) since = std::max(since, ledger.time_of(fault.struck) + fault.span());
  }
  return event.at - since >= shortest_hang + reaping;
}

void judge_hangs(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  std::vector<CallerId> told;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const Event& event = trace.events[index];
    const auto* stuck = event.as<event::Stuck>();
    if (stuck == nullptr || contains(told, event.caller) || !has_hung(ledger, EventId{index})) continue;
    told.push_back(event.caller);
    const CallerRecord& caller = ledger[event.caller];
    judgement.violations.push_back(
        {.kind = "hang",
         .at = EventId{index},
         .offender = EventId{index},
         .summary =
             fmt::format("{}'s {} on {} has had no answer since {}", trace.name(caller.thread),
                         name_of(caller.kind), trace.name(caller.gateway), format_clock(stuck->since))});
  }
}

}  // namespace

void judge_deadlocks(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  std::vector<EventId> waits;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const Event& event = trace.events[index];
    if (event.as<event::Waiting>() != nullptr) waits.emplace_back(index);
    if (const auto* died = event.as<event::ThreadDied>()) {
      judgement.violations.push_back(
          {.kind = "thread-died",
           .at = EventId{index},
           .offender = EventId{index},
           .summary =
               fmt::format("{}'s {} died of {}", event.gateway ? trace.name(event.gateway) : "the server",
                           trace.text(died->name), trace.text(died->error))});
    }
  }
  judgement.judged += std::ssize(trace.gateways);
  const size_t deaths = judgement.violations.size();
  if (!waits.empty()) judge_waits(trace, waits, judgement);
  if (judgement.violations.size() == deaths) judge_hangs(ledger, judgement);
}

}  // namespace sandglass
