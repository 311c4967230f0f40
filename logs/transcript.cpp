#include "logs/transcript.hpp"

#include <fmt/core.h>

#include <set>

#include "logs/dialect.hpp"
#include "logs/failure_text.hpp"
#include "logs/stamp.hpp"
#include "scenarios/format/log_json.hpp"

namespace sandglass {
namespace {

/// Gives every line a stamp on one scale and sorts them; or takes all stamps away if there are too few.
void put_in_order(std::vector<LogLine>& lines) {
  const auto stamped =
      std::ranges::find_if(lines, [](const LogLine& line) { return line.stamp.has_value(); });
  if (stamped == lines.end()) return;
  Duration last = *stamped->stamp;
  for (LogLine& line : lines) {
    if (line.stamp && (is_time_of_day(*line.stamp) || is_time_of_day(last))) {
      // With no date, it is the nearest such time to the line before.
      last += (((*line.stamp - last) % 24h + 36h) % 24h) - 12h;
    } else if (line.stamp) {
      last = *line.stamp;
    }
    line.stamp = last;
  }
  std::ranges::stable_sort(lines, {}, &LogLine::stamp);
}

/// Empty if the prefixes do not tell gateways apart. One container often holds several workers.
std::map<std::string, std::string> name_gateways(const std::vector<LogLine>& lines,
                                                 std::vector<std::string>& notes) {
  std::map<std::string, std::string> names;
  for (const LogLine& line : lines) {
    if (!line.source.empty() && !names.contains(line.source)) {
      const size_t number = names.size();
      names[line.source] = gateway_name(number);
    }
  }
  if (names.size() < 2 || names.size() > most_gateways) {
    notes.emplace_back("left open: which gateway wrote each line, since no prefix tells them apart");
    return {};
  }
  for (const auto& [source, name] : names) notes.push_back(fmt::format("gateway {} is {}", name, source));
  return names;
}

/// A conversation's next sandbox may have another id.
void name_by_threads(std::vector<LogLine>& lines) {
  std::map<std::string, std::string> threads;
  for (const LogLine& line : lines) {
    if (!line.thread.empty()) threads.emplace(line.sandbox, line.thread);
  }
  for (LogLine& line : lines) {
    if (const auto thread = threads.find(line.sandbox); thread != threads.end())
      line.sandbox = sandbox_of(thread->second);
  }
}

}  // namespace

bool repeats(const std::vector<LogEntry>& log, const LogEntry& entry, Duration leeway) {
  if (entry.event != LogEvent::CallFailed && entry.event != LogEvent::Complains) return false;
  for (auto earlier = log.rbegin(); earlier != log.rend(); ++earlier) {
    if (earlier->on != entry.on) continue;
    if (entry.event == LogEvent::CallFailed && entry.at && earlier->at &&
        *entry.at - *earlier->at + leeway >= 1min)
      return false;
    return earlier->event == entry.event && earlier->thread == entry.thread &&
           is_same_failure(earlier->text, entry.text);
  }
  return false;
}

Scenario transcribe(ParsedLogs reading, std::vector<std::string>& notes, Scenario like,
                    std::string_view code_wording) {
  std::vector<LogLine>& lines = reading.lines;
  put_in_order(lines);
  link_sandboxes(lines);
  const bool tells_launches = std::ranges::any_of(
      lines, [](const LogLine& line) { return line.event == LogEvent::Launched && !line.only_meant; });
  std::erase_if(lines,
                [&](const LogLine& line) { return !line.event || (line.only_meant && tells_launches); });

  Scenario scenario = std::move(like);
  if (reading.on_provisioner) scenario.backend = Backend::Provisioner;
  scenario.config.merge(reading.settings);
  std::map<std::string, std::string> gateways = name_gateways(lines, notes);
  std::map<std::string, std::string> threads{{"", ""}};
  std::set<std::string> names;
  for (const LogLine& line : lines) names.insert({line.sandbox, line.thread, line.user, line.source});
  names.erase("");
  const LogDialect* table = scenario.provider->logs;
  const Vocabulary known{fmt::format("{} {}", table != nullptr ? table->words : "", code_wording)};
  if (table == nullptr) name_by_threads(lines);
  const std::optional<Duration> first = lines.front().stamp;
  if (!first) notes.emplace_back("left open: all times, since the lines have none");
  for (const LogLine& line : lines) {
    if (threads.emplace(line.sandbox, fmt::format("t{}", threads.size())).second && threads.size() <= 11 &&
        !line.sandbox.starts_with("of "))
      notes.push_back(fmt::format("thread {} is that of sandbox {}", threads[line.sandbox], line.sandbox));
    LogEntry entry{{},
                   *line.event,
                   gateways[line.source],
                   threads[line.sandbox],
                   line.port,
                   shareable(line.text, known, names)};
    if (first)
      entry.at = Time{std::chrono::floor<std::chrono::seconds>(*line.stamp) -
                      std::chrono::floor<std::chrono::seconds>(*first)};
    const bool is_about_nothing = entry.event == LogEvent::Stopped && entry.thread.empty();
    if (!is_about_nothing && !repeats(scenario.log, entry)) scenario.log.push_back(std::move(entry));
  }
  constexpr Duration longest_log = longest_scenario / 2;
  if (scenario.log.size() > most_log_events || scenario.log.back().at > Time{longest_log}) {
    throw InputError(
        fmt::format("the log has {} over {}, and the limits are {} and {}; narrow it with --sandbox ID, "
                    "--since or --until",
                    count_of(std::ssize(scenario.log), "event"),
                    format_duration(scenario.log.back().at.value_or(Time{}).time_since_epoch()),
                    most_log_events, format_duration(longest_log)));
  }
  return scenario;
}

}  // namespace sandglass
