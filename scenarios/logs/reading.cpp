#include <fmt/core.h>

#include <set>

#include "scenarios/format/log_json.hpp"
#include "scenarios/logs/dialect.hpp"
#include "scenarios/logs/line_reader.hpp"
#include "scenarios/logs/stamp.hpp"
#include "scenarios/logs/transcript.hpp"

namespace sandglass {
namespace {

/// Some lines only name a sandbox or repeat a complaint, and make no event.
constexpr size_t most_lines = 10 * most_log_events;
constexpr size_t most_places = 10;

class Collector {
 public:
  explicit Collector(const LogFilter& filter)
      : filter_(filter), wanted_(filter.sandboxes.begin(), filter.sandboxes.end()) {}

  void read(const std::string& file, bool one_of_several) {
    int64_t number = 0;
    std::optional<Duration> last_stamp;
    read_lines(file, dialect_.example, [&](std::string_view text) {
      ++number;
      auto line = parse_log_line(text, dialect_);
      if (!line) return ignore(text, file, number);
      if (one_of_several && line->source.empty()) line->source = file;
      if (!line->stamp) line->stamp = last_stamp;
      last_stamp = line->stamp;
      keep(std::move(*line));
      if (reading.lines.size() <= most_lines) return;
      throw InputError(fmt::format(
          "{}:{}: there are over {} sandbox lines; narrow them with --sandbox ID, --since or --until", file,
          number, most_lines));
    });
    reading.lines_in_all += number;
  }

  ParsedLogs reading;

 private:
  void ignore(std::string_view text, const std::string& file, int64_t number) {
    const bool in_trace =
        trim(text).starts_with("File \"") || text.find("Traceback (most") != std::string_view::npos;
    const bool near = !in_trace && text.find("andbox") != std::string_view::npos;
    ++reading.ignored[near ? unread_ : unrelated_];
    if (near && reading.unread_places.size() < most_places)
      reading.unread_places.push_back(fmt::format("{}:{}", file, number));
  }

  void keep(LogLine line) {
    // Settings hold whenever they were logged.
    for (auto& [key, value] : line.settings) {
      if (value != ConfigValue{0.0} || !reading.settings.contains(key))
        reading.settings[key] = std::move(value);
    }
    line.settings.clear();
    reading.on_provisioner = reading.on_provisioner || line.on_provisioner;
    if (!line.event && line.sandbox.empty()) return;
    if (!is_wanted(line) || !in_window(line.stamp)) {
      ++reading.filtered_out;
      return;
    }
    reading.lines.push_back(std::move(line));
  }

  bool in_window(std::optional<Duration> stamp) const {
    if (!filter_.since && !filter_.until) return true;
    if (!stamp) return false;
    const auto past = [&](Duration limit) {
      return is_time_of_day(limit) || is_time_of_day(*stamp) ? *stamp % 24h - limit % 24h : *stamp - limit;
    };
    return (!filter_.since || past(*filter_.since) >= 0s) && (!filter_.until || past(*filter_.until) < 1s);
  }

  bool is_wanted(const LogLine& line) {
    if (wanted_.empty() || line.event == LogEvent::Starts || line.event == LogEvent::ShutsDown) return true;
    // A failed call names no sandbox, so it counts while a wanted one is in use on its gateway.
    if (line.event == LogEvent::CallFailed) return using_wanted_.contains(line.source);
    if (!wanted_.contains(line.sandbox) && !wanted_.contains(line.container) &&
        !wanted_.contains(line.thread))
      return false;
    for (const std::string& alias : {line.sandbox, line.container, line.thread}) {
      if (!alias.empty() && wanted_.size() < most_lines) wanted_.insert(alias);
    }
    if (line.event && is_handover(*line.event) && using_wanted_.size() < most_lines)
      using_wanted_.insert(line.source);
    if (line.event == LogEvent::Released) using_wanted_.erase(line.source);
    return true;
  }

  const LogDialect& dialect_ = *provider_of_logs().logs;
  const LogFilter& filter_;
  std::set<std::string> wanted_;
  std::set<std::string> using_wanted_;
  const std::string unread_ = "that mention a sandbox but tell nothing of its life";
  const std::string unrelated_ = "about other things";
};

}  // namespace

ParsedLogs read_logs(const std::vector<std::string>& files, const LogFilter& filter) {
  Collector collector{filter};
  for (const std::string& file : files) collector.read(file, files.size() > 1);
  ParsedLogs& reading = collector.reading;
  const auto names_a_sandbox = [](const LogLine& line) {
    return line.event && !(line.sandbox + line.thread).empty();
  };
  if (std::ranges::any_of(reading.lines, names_a_sandbox)) return std::move(reading);
  std::string cause =
      fmt::format("none of its {} says what became of a sandbox", count_of(reading.lines_in_all, "line"));
  if (std::ranges::count(reading.lines, LogEvent::CallFailed, &LogLine::event) > 0)
    cause =
        "it has failed calls, but no line that says which sandbox they went to; add the lines before them";
  if (reading.filtered_out > 0) {
    cause =
        fmt::format("--sandbox, --since and --until leave out all of its {} (they need lines with a time)",
                    count_of(reading.filtered_out, "sandbox line"));
  }
  throw InputError(fmt::format("{}: {}. {}", join(files, ", "), cause, provider_of_logs().logs->example));
}

}  // namespace sandglass
