#include "scenarios/logs/evidence.hpp"

#include <fmt/core.h>

#include <map>

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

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
