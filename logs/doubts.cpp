#include "logs/doubts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "logs/evidence.hpp"

namespace sandglass {
namespace {

/// A call that reaches the wrong sandbox logs nothing, so the log cannot say that there was none.
std::string address_that_passed_on(const Ledger& ledger) {
  const Trace& trace = ledger.trace;
  std::map<Address, IncarnationId> owners;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const auto* exposed = trace.events[index].as<event::Exposed>();
    if (exposed == nullptr) continue;
    const IncarnationId earlier = std::exchange(owners[exposed->address], exposed->incarnation);
    if (!earlier || ledger[earlier].thread == ledger[exposed->incarnation].thread) continue;
    for (const Hold& hold : ledger.holds) {
      if (hold.incarnation != earlier || !hold.covers(EventId{index})) continue;
      return fmt::format(
          "at {} the address of {}'s sandbox passed to {}'s during a turn, whose next call would "
          "have gone there",
          format_clock(trace.events[index].at), trace.name(ledger[earlier].thread),
          trace.name(ledger[exposed->incarnation].thread));
    }
  }
  return {};
}

std::string failure_in(const Ledger& ledger, const MatchScore& score) {
  using enum LogEvent;
  const std::vector<LogEntry>& log = ledger.scenario.log;
  for (const MatchScore::Pair& pair : score.pairs) {
    const LogEntry& entry = log[pair.entry];
    const bool was_raised = ledger.trace[pair.line].as<event::MethodEnded>() != nullptr;
    if (was_raised || entry.event == CallFailed || entry.event == Unready || entry.event == RolledBack)
      return "a fault could be why " + quote_entry(entry) + ", and so could a race";
  }
  for (auto entry = log.begin(); entry != log.end(); ++entry) {
    if (entry->event != Launched) continue;
    const auto next = std::find_if(entry + 1, log.end(), [&](const LogEntry& later) {
      return later.thread == entry->thread && (is_handover(later.event) || later.event == Stopped);
    });
    if (next == log.end() || next->event == Stopped)
      return quote_entry(*entry) + ", and no line says that this sandbox became ready";
  }
  return {};
}

}  // namespace

std::string what_does_not_match(const std::vector<LogEntry>& log, const MatchScore& score) {
  for (const size_t index : score.missing) {
    if (is_failure(log[index].event) || log[index].event == LogEvent::Stopped)
      return "no run explains where " + quote_entry(log[index]);
  }
  for (const LogEntry& entry : score.extra) {
    if (is_failure(entry.event))
      return fmt::format("in the closest run {}, and the log does not", quote_entry(entry));
  }
  constexpr int64_t least_percent = 80;
  if (100 * score.matched >= least_percent * std::ssize(log)) return {};
  return fmt::format(
      "under {}% of the log is matched{}", least_percent,
      score.missing.empty() ? " in order" : ", and not where " + quote_entry(log[score.missing.front()]));
}

std::string what_may_be_harm(const Ledger& ledger, const MatchScore& score) {
  const std::vector<LogEntry>& log = ledger.scenario.log;
  const LogEntry* harmful_stop = stop_under_a_turn(log);
  const bool shows_trouble = std::ranges::any_of(log, [](const LogEntry& entry) {
    return is_failure(entry.event) && entry.event != LogEvent::LostLease;
  });
  // That nothing is wrong, though something failed, can be said only of the whole log.
  if ((shows_trouble || harmful_stop != nullptr) && !score.missing.empty())
    return "it lacks where " + quote_entry(log[score.missing.front()]);
  if (harmful_stop != nullptr && score.in_order < std::ssize(log))
    return fmt::format("in the log {} during a turn", quote_entry(*harmful_stop));
  if (const LogEntry* stop = stop_between_two_calls(log))
    return "not if a subagent made the release just before " + quote_entry(*stop);
  if (const LogEntry* stop = stop_before_a_call(log))
    return "not if a turn was using that sandbox when " + quote_entry(*stop);
  if (const LogEntry* release = release_on_an_acquire(log))
    return "not if an upload had acquired that sandbox and not yet got it when " + quote_entry(*release);
  if (const LogEntry* loss = lease_lost_on_an_acquire(log))
    return "not if a caller had acquired that sandbox and not yet got it when " + quote_entry(*loss);
  if (const LogEntry* call = failure_near_a_stop(log)) return "a stop may be why " + quote_entry(*call);
  if (const std::vector<Time> starts = starts_after_silence(log, ledger.settings); !starts.empty())
    return "only if some turn kept a sandbox in use all through the silence before " +
           format_clock(starts.front());
  const std::string passed_on = address_that_passed_on(ledger);
  return passed_on.empty() ? failure_in(ledger, score) : passed_on;
}

}  // namespace sandglass
