#include "scenarios/logs/match_score.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scenarios/logs/evidence.hpp"
#include "scenarios/logs/failure_text.hpp"
#include "scenarios/logs/line_meaning.hpp"
#include "scenarios/logs/message_reader.hpp"
#include "scenarios/logs/transcript.hpp"

namespace sandglass {
namespace {

/// Further apart than the slowest stop, two lines are not the same event.
constexpr Duration furthest_pair = 150s;

constexpr Duration stays_open = 15s;

struct RunLog {
  std::vector<LogEntry> entries;
  std::vector<EventId> events;
};

RunLog log_of(const Ledger& ledger, bool names_gateways) {
  const Trace& trace = ledger.trace;
  const MessageReader messages{ledger.scenario};
  std::vector<LogLine> lines;
  std::vector<EventId> events;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    std::optional<LogLine> line;
    if (const auto* logged = trace.events[index].as<event::Logged>())
      line = messages.read(trace.text(logged->message), is_warning_level(trace.text(logged->level)));
    // An application may log the traceback of what the provider raises.
    if (const auto* ended = trace.events[index].as<event::MethodEnded>();
        ended != nullptr && ended->error_type)
      line =
          messages.read(fmt::format("{}: {}", trace.text(ended->error_type), trace.text(ended->text)), true);
    if (!line || !line->event) continue;
    lines.push_back(std::move(*line));
    events.emplace_back(index);
  }
  link_sandboxes(lines);
  std::map<std::string, ThreadId> threads = threads_by_alias(ledger);
  RunLog log;
  std::vector<LogEntry> said;
  for (size_t index = 0; index < lines.size(); ++index) {
    const LogLine& line = lines[index];
    const Event& event = trace[events[index]];
    const ThreadId thread = threads[line.sandbox];
    LogEntry entry{event.at,
                   *line.event,
                   names_gateways ? std::string{trace.name(event.gateway)} : "",
                   thread ? trace.threads[thread.index()].name : line.thread,
                   line.port,
                   shareable(line.text)};
    const bool is_raised = event.as<event::MethodEnded>() != nullptr;
    if (line.only_meant || (!is_raised && repeats(said, entry))) continue;
    if (!is_raised) said.push_back(entry);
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
        // A table gives each of the other failures one wording.
        const bool has_one_text = ledger.scenario.provider->logs == nullptr
                                      ? !is_failure(entry.event)
                                      : entry.event < LogEvent::CallFailed;
        const bool has_same_text = has_one_text || is_same_failure(entry.text, run.entries[line].text);
        return in_reach && (entry.on.empty() || entry.on == run.entries[line].on) && has_same_text;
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
  std::map<int32_t, std::vector<Pair>> by_gateway;
  for (const Pair& pair : pairs) by_gateway[ledger.trace[pair.line].gateway.value()].push_back(pair);
  for (const auto& [gateway, its_pairs] : by_gateway) matched += longest_in_order(its_pairs);

  // An excerpt may leave whole kinds of line out. A log that shows a gateway's start is taken to be whole.
  if (!log.front().at) return;
  for (const auto& [key, lines] : unpaired) {
    // Nobody leaves the errors out, though.
    const bool would_show =
        told.contains(key.first) || told.contains(LogEvent::Starts) || key.first == LogEvent::CallFailed;
    const bool of_the_log = key.second.empty() || std::ranges::count(log, key.second, &LogEntry::thread) > 0;
    // A turn that is open when the log ends must stay open for a while, or what then befell it would be lost.
    const Time end = *log.back().at + (key.first == LogEvent::Released ? stays_open : 0s);
    for (const size_t line : lines) {
      const LogEntry& entry = run.entries[line];
      const bool is_logged = ledger.trace[run.events[line]].as<event::Logged>() != nullptr;
      if (is_logged && would_show && of_the_log && entry.at >= log.front().at && entry.at <= end)
        extra.push_back(entry);
    }
  }
}

std::string MatchScore::doubt(const std::vector<LogEntry>& log) const {
  for (const size_t index : missing) {
    if (is_failure(log[index].event) || log[index].event == LogEvent::Stopped)
      return "no run explains where " + quote_entry(log[index]);
  }
  for (const LogEntry& entry : extra) {
    if (is_failure(entry.event))
      return fmt::format("in the closest run {}, and the log does not", quote_entry(entry));
  }
  constexpr int64_t least_percent = 80;
  if (100 * matched >= least_percent * std::ssize(log)) return {};
  return fmt::format("under {}% of the log is matched{}", least_percent,
                     missing.empty() ? " in order" : ", and not where " + quote_entry(log[missing.front()]));
}

}  // namespace sandglass
