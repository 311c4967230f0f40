#include "scenarios/logs/match_score.hpp"

#include <algorithm>
#include <map>

#include "scenarios/logs/dialect.hpp"
#include "scenarios/logs/transcript.hpp"

namespace sandglass {
namespace {

/// Further apart than the slowest stop, two lines are not the same event.
constexpr Duration furthest_pair = 150s;

struct RunLog {
  std::vector<LogEntry> entries;
  std::vector<EventId> events;
};

RunLog log_of(const Ledger& ledger, bool names_gateways) {
  const Trace& trace = ledger.trace;
  std::vector<LogLine> lines;
  std::vector<EventId> events;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const auto* logged = trace.events[index].as<event::Logged>();
    auto line = logged == nullptr
                    ? std::nullopt
                    : ledger.scenario.provider->logs->parse_message(trace.text(logged->message));
    if (!line || !line->event) continue;
    lines.push_back(std::move(*line));
    events.emplace_back(index);
  }
  link_sandboxes(lines);
  std::map<std::string_view, ThreadId> threads;
  for (const IncarnationRecord& made : ledger.incarnations) {
    const std::string_view name = trace.text(made.name);
    threads.emplace(name.substr(name.rfind('-') + 1), made.thread);
  }
  RunLog log;
  for (size_t index = 0; index < lines.size(); ++index) {
    const LogLine& line = lines[index];
    const Event& event = trace[events[index]];
    const ThreadId thread = threads[line.sandbox];
    LogEntry entry{event.at, *line.event, names_gateways ? std::string{trace.name(event.gateway)} : "",
                   thread ? trace.threads[thread.index()].name : line.thread, line.port};
    if (line.only_meant || repeats(log.entries, entry)) continue;
    log.entries.push_back(std::move(entry));
    log.events.push_back(events[index]);
  }
  return log;
}

Duration lateness(const LogEntry& wanted, Time at) {
  if (!wanted.at) return 0s;
  // The gateways' clocks, and the log's first line, are each uncertain by a fraction of a second.
  constexpr Duration slack = 400ms;
  const Duration late = at - (*wanted.at + 500ms);
  return abs(late) <= 500ms + slack ? Duration{0} : late;
}

int64_t longest_in_order(const std::vector<MatchScore::Pair>& pairs) {
  std::vector<int32_t> ends;
  for (const MatchScore::Pair& pair : pairs) {
    const auto place = std::ranges::lower_bound(ends, pair.line.value());
    (place == ends.end() ? ends.emplace_back() : *place) = pair.line.value();
  }
  return std::ssize(ends);
}

}  // namespace

MatchScore::MatchScore(const Ledger& ledger) {
  const std::vector<LogEntry>& log = ledger.scenario.log;
  const RunLog run =
      log_of(ledger, std::ranges::any_of(log, [](const LogEntry& entry) { return !entry.on.empty(); }));
  std::map<std::pair<LogEvent, std::string_view>, std::vector<size_t>> unpaired;
  for (size_t index = 0; index < run.entries.size(); ++index)
    unpaired[{run.entries[index].event, run.entries[index].thread}].push_back(index);

  // Lines that are on time pair first, so that a missing one does not take its neighbour's.
  std::vector<std::optional<size_t>> partners(log.size());
  for (const Duration allowed : {Duration{0}, Duration{10s}, furthest_pair}) {
    size_t latest = 0;
    for (size_t index = 0; index < log.size(); ++index) {
      const LogEntry& entry = log[index];
      if (partners[index]) continue;
      std::vector<size_t>& lines = unpaired[{entry.event, entry.thread}];
      const auto partner = std::ranges::find_if(lines, [&](size_t line) {
        const bool in_reach = entry.at ? abs(lateness(entry, *run.entries[line].at)) <= allowed
                                       : allowed > 0s || line >= latest;
        return in_reach && (entry.on.empty() || entry.on == run.entries[line].on);
      });
      if (partner == lines.end()) continue;
      partners[index] = latest = *partner;
      lines.erase(partner);
    }
  }
  EnumSet<LogEvent> told;
  for (size_t index = 0; index < log.size(); ++index) {
    told.insert(log[index].event);
    if (!partners[index]) {
      missing.push_back(index);
      continue;
    }
    const LogEntry& line = run.entries[*partners[index]];
    pairs.push_back({index, run.events[*partners[index]], lateness(log[index], *line.at)});
    on_time += pairs.back().late == 0s ? 1 : 0;
    const bool compares =
        ledger.scenario.backend == Backend::Docker && log[index].port != 0 && line.port != 0;
    wrong_ports += compares && log[index].port != line.port ? 1 : 0;
  }
  in_order = longest_in_order(pairs);

  // An excerpt may leave whole kinds of line out. A log that shows a gateway's start is taken to be whole.
  if (!log.front().at) return;
  for (const auto& [key, lines] : unpaired) {
    const bool would_show = told.contains(key.first) || told.contains(LogEvent::Starts);
    const bool of_the_log = std::ranges::count(log, key.second, &LogEntry::thread) > 0;
    for (const size_t line : lines) {
      const LogEntry& entry = run.entries[line];
      if (would_show && of_the_log && entry.at >= log.front().at && entry.at <= log.back().at)
        extra.push_back(entry);
    }
  }
}

}  // namespace sandglass
