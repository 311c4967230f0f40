#include "logs/match_score.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "logs/failure_text.hpp"
#include "logs/line_meaning.hpp"
#include "logs/transcript.hpp"
#include "model/basics/hash.hpp"

namespace sandglass {
namespace {

/// Further apart than the slowest stop, two lines are not the same event.
constexpr Duration furthest_pair = 150s;

constexpr Duration stays_open = 15s;

struct RunLog {
  std::vector<LogEntry> entries;
  std::vector<EventId> events;
};

RunLog log_of(const Ledger& ledger, MessageCache& messages, bool names_gateways) {
  const Trace& trace = ledger.trace;
  std::vector<LogLine> lines;
  std::vector<EventId> events;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const LogLine* line = nullptr;
    if (const auto* logged = trace.events[index].as<event::Logged>()) {
      const std::string_view level = trace.text(logged->level);
      const std::string_view message = trace.text(logged->message);
      line =
          messages.read(message, is_warning_level(level) || (level == "INFO" && tells_of_failure(message)));
    }
    // An application may log the traceback of what the provider raises.
    if (const auto* ended = trace.events[index].as<event::MethodEnded>();
        ended != nullptr && ended->error_type)
      line =
          messages.read(fmt::format("{}: {}", trace.text(ended->error_type), trace.text(ended->text)), true);
    if (line == nullptr) continue;
    lines.push_back(*line);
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
                   line.text};
    const bool is_raised = event.as<event::MethodEnded>() != nullptr;
    if (line.only_meant || (!is_raised && repeats(said, entry, 3s))) continue;
    if (!is_raised) said.push_back(entry);
    log.entries.push_back(std::move(entry));
    log.events.push_back(events[index]);
  }
  return log;
}

/// An excerpt may lack the line that says whose container a complaint is about.
std::pair<LogEvent, std::string_view> kind_of(const LogEntry& entry) {
  return {entry.event, entry.event == LogEvent::Complains ? std::string_view{} : entry.thread};
}

/// Those that come before any sandbox or fault. They tell of the set-up, such as a part that is only stood in
/// for.
std::set<std::string_view> standing_complaints(const Trace& trace, const RunLog& run) {
  const auto first = std::ranges::find_if(trace.events, [](const Event& event) {
    return event.as<event::Created>() != nullptr || event.as<event::FaultStruck>() != nullptr;
  });
  std::set<std::string_view> texts;
  for (size_t line = 0; line < run.entries.size() && run.events[line].value() < first - trace.events.begin();
       ++line) {
    if (run.entries[line].event == LogEvent::Complains) texts.insert(run.entries[line].text);
  }
  return texts;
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

const LogLine* MessageCache::read(std::string_view message, bool is_warning) {
  const auto [known, is_new] = lines_.try_emplace(mix(hash_text(message), is_warning ? 1 : 0));
  std::optional<LogLine>& line = known->second;
  if (is_new && (line = reader_.read(message, is_warning))) line->text = without_values(line->text);
  return line && line->event ? &*line : nullptr;
}

MatchScore::MatchScore(const Ledger& ledger, MessageCache& messages) {
  const std::vector<LogEntry>& log = ledger.scenario.log;
  const RunLog run = log_of(
      ledger, messages, std::ranges::any_of(log, [](const LogEntry& entry) { return !entry.on.empty(); }));
  std::map<std::pair<LogEvent, std::string_view>, std::vector<size_t>> unpaired;
  for (size_t index = 0; index < run.entries.size(); ++index)
    unpaired[kind_of(run.entries[index])].push_back(index);

  // Lines that are on time pair first, so that a missing one does not take its neighbour's.
  std::vector<std::optional<size_t>> partners(log.size());
  for (const Duration allowed : {Duration{0}, Duration{10s}, furthest_pair}) {
    size_t latest = 0;
    for (size_t index = 0; index < log.size(); ++index) {
      const LogEntry& entry = log[index];
      if (partners[index]) continue;
      std::vector<size_t>& lines = unpaired[kind_of(entry)];
      const auto partner = std::ranges::find_if(lines, [&](size_t line) {
        const bool in_reach = entry.at ? abs(lateness(entry, *run.entries[line].at)) <= allowed
                                       : allowed > 0s || line >= latest;
        // A table gives each of the other failures one wording.
        const bool has_one_text = ledger.scenario.provider->logs == nullptr
                                      ? !is_failure(entry.event)
                                      : entry.event < LogEvent::CallFailed;
        return in_reach && (entry.on.empty() || entry.on == run.entries[line].on) &&
               (has_one_text || is_same_failure(entry.text, run.entries[line].text));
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
  const std::set<std::string_view> standing = standing_complaints(ledger.trace, run);
  for (const auto& [key, lines] : unpaired) {
    // Nobody leaves the errors out, though.
    const bool would_show =
        told.contains(key.first) || told.contains(LogEvent::Starts) || key.first == LogEvent::CallFailed;
    const bool of_the_log = key.second.empty() || std::ranges::count(log, key.second, &LogEntry::thread) > 0;
    // A turn that is open when the log ends must stay open for a while, or what then befell it would be lost.
    const Time end = *log.back().at + (key.first == LogEvent::Released ? stays_open : 0s);
    for (const size_t line : lines) {
      const LogEntry& entry = run.entries[line];
      const bool is_logged =
          ledger.trace[run.events[line]].as<event::Logged>() != nullptr && !standing.contains(entry.text);
      if (is_logged && would_show && of_the_log && entry.at >= log.front().at && entry.at <= end)
        extra.push_back(entry);
    }
  }
}

}  // namespace sandglass
