#include "logs/evidence.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "logs/failure_text.hpp"
#include "model/basics/names.hpp"

namespace sandglass {
namespace {

/// An acquire may wait for a stop before it logs.
constexpr Duration longest_gap = longest_silence + 5s;

std::string when(std::string_view preposition, const LogEntry& entry) {
  return entry.at ? fmt::format(" {} {}", preposition, format_clock(*entry.at)) : "";
}

std::string who(const LogEntry& entry) {
  return entry.on.empty() ? "a gateway" : entry.on;
}

}  // namespace

std::string quote_entry(const LogEntry& entry) {
  return fmt::format(
      "{}{} says \"{}\"", who(entry), when("at", entry),
      entry.text.empty() ? fmt::format("{} {}", name_of(entry.event), entry.thread) : entry.text);
}

const LogEntry* stop_under_a_turn(const std::vector<LogEntry>& log) {
  // By gateway and conversation: the stop, if any, since the hand-over.
  std::map<std::pair<std::string_view, std::string_view>, const LogEntry*> held;
  for (const LogEntry& entry : log) {
    if (is_handover(entry.event)) held[{entry.on, entry.thread}] = nullptr;
    for (auto& [holder, stop] : held) {
      if (entry.event == LogEvent::Stopped && holder.second == entry.thread && stop == nullptr) stop = &entry;
    }
    std::erase_if(held, [&](const auto& each) {
      const bool is_over = entry.event == LogEvent::Starts || entry.event == LogEvent::ShutsDown;
      const bool has_reason = entry.event == LogEvent::Unhealthy || entry.event == LogEvent::Reaps;
      return (is_over && each.first.first == entry.on) || (has_reason && each.first.second == entry.thread);
    });
    if (entry.event != LogEvent::Released) continue;
    if (const auto turn = held.extract({entry.on, entry.thread}); turn && turn.mapped() != nullptr)
      return turn.mapped();
  }
  return nullptr;
}

const LogEntry* stop_between_two_calls(const std::vector<LogEntry>& log) {
  struct Gap {
    const LogEntry* release = nullptr;
    const LogEntry* stop = nullptr;
  };
  std::map<std::string_view, Gap> gaps;  // by conversation
  for (const LogEntry& entry : log) {
    Gap& gap = gaps[entry.thread];
    if (entry.event == LogEvent::Released && entry.at) gap = {&entry};
    if (gap.release == nullptr) continue;
    if (entry.event == LogEvent::Stopped) gap.stop = &entry;
    if (entry.event < LogEvent::Prepares || entry.event > LogEvent::Discovered) continue;
    const bool is_near = entry.on == gap.release->on && entry.at <= *gap.release->at + longest_gap;
    if (is_near && gap.stop != nullptr) return gap.stop;
    // The stop may still be under way, unless the sandbox was there to be had.
    if (!is_near || entry.event != LogEvent::Prepares) gap = {};
  }
  return nullptr;
}

const LogEntry* stop_before_a_call(const std::vector<LogEntry>& log) {
  // By gateway and conversation: the stop, if any, since the hand-over.
  std::map<std::pair<std::string_view, std::string_view>, const LogEntry*> held;
  for (const LogEntry& entry : log) {
    for (auto& [holder, stop] : held) {
      const bool stops = entry.event == LogEvent::Reaps || entry.event == LogEvent::Stopped;
      if (stops && entry.at && holder.second == entry.thread && stop == nullptr) stop = &entry;
    }
    if (entry.event == LogEvent::Starts && !entry.on.empty())
      std::erase_if(held, [&](const auto& each) { return each.first.first == entry.on; });
    if (entry.event < LogEvent::Prepares || entry.event > LogEvent::Released) continue;
    const auto turn = held.extract({entry.on, entry.thread});
    const LogEntry* stop = turn ? turn.mapped() : nullptr;
    if (entry.event == LogEvent::Prepares && stop != nullptr && entry.at <= *stop->at + longest_gap)
      return stop;
    if (is_handover(entry.event)) held[{entry.on, entry.thread}] = nullptr;
  }
  return nullptr;
}

const LogEntry* release_on_an_acquire(const std::vector<LogEntry>& log) {
  struct Arrivals {
    std::optional<Time> first;
    std::optional<Time> second;
  };
  std::map<std::pair<std::string_view, std::string_view>, Arrivals> arrivals;
  for (const LogEntry& entry : log) {
    Arrivals& came = arrivals[{entry.on, entry.thread}];
    if (entry.event == LogEvent::Reused) {
      came.second = entry.at;
    } else if (is_handover(entry.event)) {
      came = {entry.at, {}};
    } else if (entry.event == LogEvent::Released) {
      // A first caller of long ago has more likely ended unseen, and this may be the second's own release.
      const bool is_recent = came.first && entry.at <= *came.first + 2min;
      if (came.second && entry.at <= *came.second + (is_recent ? 1s : 0s)) return &entry;
      came = {};
    }
  }
  return nullptr;
}

const LogEntry* lease_lost_on_an_acquire(const std::vector<LogEntry>& log) {
  std::map<std::pair<std::string_view, std::string_view>, std::optional<Time>> handed_out;
  for (const LogEntry& entry : log) {
    std::optional<Time>& since = handed_out[{entry.on, entry.thread}];
    if (is_handover(entry.event)) since = entry.at;
    if (entry.event == LogEvent::LostLease && since && entry.at <= *since + 1s) return &entry;
  }
  return nullptr;
}

const LogEntry* failure_near_a_stop(const std::vector<LogEntry>& log) {
  for (const LogEntry& call : log) {
    const bool may_be_a_stops = call.event == LogEvent::CallFailed
                                    ? is_unreachable(call.text)
                                    : call.event == LogEvent::Complains && says_the_name_is_taken(call.text);
    if (!may_be_a_stops || !call.at) continue;
    const auto is_near = [&](const LogEntry& other) {
      // A stop is logged as it ends, and not at all if its gateway ends first.
      if (other.event == LogEvent::Stopped)
        return other.at >= *call.at - 1s && other.at <= *call.at + longest_silence;
      const bool ends_gateway =
          other.event == LogEvent::ShutsDown || (other.event == LogEvent::Starts && &other != log.data());
      return ends_gateway && other.at <= call.at && other.at >= *call.at - slowest_stop;
    };
    if (std::ranges::any_of(log, is_near)) return &call;
  }
  return nullptr;
}

std::vector<Time> starts_after_silence(const std::vector<LogEntry>& log, const Settings& settings) {
  std::vector<Time> starts;
  if (settings.idle_timeout == 0s) return starts;
  const Duration shortest = settings.idle_timeout + 3 * settings.lease + 3min;
  std::set<std::string_view> running;
  for (size_t index = 0; index < log.size() && log[index].at; ++index) {
    const LogEntry& entry = log[index];
    if (entry.event == LogEvent::Launched || entry.event == LogEvent::Created) running.insert(entry.thread);
    if (entry.event == LogEvent::Stopped || entry.event == LogEvent::Unhealthy) running.erase(entry.thread);
    if (entry.event != LogEvent::Starts || index == 0 || *entry.at - *log[index - 1].at < shortest) continue;
    const auto has_lasted = [&](std::string_view thread) {
      const auto later = std::span{log}.subspan(index);
      const auto next = std::ranges::find(later, thread, &LogEntry::thread);
      return next != later.end() && (next->event == LogEvent::Discovered || next->event == LogEvent::Adopted);
    };
    if (std::ranges::any_of(running, has_lasted)) starts.push_back(*entry.at);
  }
  return starts;
}

std::vector<std::string> what_the_log_shows(const std::vector<LogEntry>& log) {
  constexpr size_t most_of_a_kind = 8;
  std::vector<std::string> harms;
  std::vector<std::string> holds;
  std::vector<const LogEntry*> open;
  const bool tells_releases = std::ranges::count(log, LogEvent::Released, &LogEntry::event) > 0;
  for (const LogEntry& entry : log) {
    const auto held = std::ranges::find_if(
        open, [&](const LogEntry* each) { return each->on == entry.on && each->thread == entry.thread; });
    if (is_handover(entry.event) && held == open.end()) open.push_back(&entry);
    if (entry.event == LogEvent::Released && held != open.end()) {
      holds.push_back(fmt::format("{} held {}'s sandbox{}{}", who(entry), entry.thread, when("from", **held),
                                  when("to", entry)));
      open.erase(held);
    }
    if (entry.event == LogEvent::Starts || entry.event == LogEvent::ShutsDown)
      std::erase_if(open, [&](const LogEntry* each) { return !entry.on.empty() && each->on == entry.on; });
    if (entry.event == LogEvent::CallFailed || entry.event == LogEvent::Complains)
      harms.push_back(quote_entry(entry));
    if (entry.event != LogEvent::Stopped) continue;
    for (const LogEntry* holder : open) {
      if (holder->thread != entry.thread || (!tells_releases && holder->on == entry.on)) continue;
      harms.push_back(fmt::format("{} stopped {}'s sandbox{}, which {} had held{} and not released",
                                  who(entry), entry.thread, when("at", entry), who(*holder),
                                  when("since", *holder)));
    }
  }
  for (const LogEntry* holder : open)
    holds.push_back(fmt::format("{} held {}'s sandbox{}, and no line releases it", who(*holder),
                                holder->thread, when("from", *holder)));
  std::vector<std::string> shown;
  for (const auto* kind : {&holds, &harms}) {
    // The last are nearest to what the report is about.
    const size_t skipped = kind->size() - std::min(kind->size(), most_of_a_kind);
    for (const std::string& text : std::span{*kind}.subspan(skipped))
      shown.push_back("the log shows: " + text);
  }
  return shown;
}

}  // namespace sandglass
