#include <fmt/core.h>

#include <set>

#include "logs/failure_text.hpp"
#include "logs/line_reader.hpp"
#include "logs/message_reader.hpp"
#include "logs/stamp.hpp"
#include "logs/transcript.hpp"
#include "model/basics/hash.hpp"
#include "scenarios/format/log_json.hpp"

namespace sandglass {
namespace {

/// Some lines only name a sandbox or repeat a complaint, and make no event.
constexpr size_t most_lines = 10 * most_log_events;
constexpr size_t most_places = 10;

class Collector {
 public:
  Collector(const LogFilter& filter, const MessageReader& messages)
      : messages_(messages), filter_(filter), wanted_(filter.sandboxes.begin(), filter.sandboxes.end()) {}

  void read(const std::string& file, bool one_of_several) {
    int64_t number = 0;
    std::optional<Duration> last_stamp;
    read_lines(file, messages_.advice(), [&](std::string_view text) {
      ++number;
      auto line = parse(text);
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
  std::optional<LogLine> parse(std::string_view text) {
    const bool begins_trace = text.find("Traceback (most") != std::string_view::npos;
    // A traceback that follows a failure's own line is part of it.
    if (begins_trace && trace_ == Trace::None)
      trace_ = follows_failure_ ? Trace::OfFailure : Trace::OfOtherThings;
    if (trace_ == Trace::None && !messages_.has_clue(text) && !has_an_address(text) &&
        text.find("HTTP/") == std::string_view::npos &&
        text.find("Connection re") == std::string_view::npos) {
      follows_failure_ = follows_failure_ && find_stamp(text) == std::nullopt;
      return std::nullopt;
    }
    const Envelope envelope = open_envelope(text);
    const std::string_view message = envelope.message;
    const auto is_about_sandboxes = [](std::string_view words) {
      return std::ranges::any_of(Names{"andbox", "ontainer", " lease"},
                                 [&](auto clue) { return words.find(clue) != std::string_view::npos; });
    };
    if (envelope.has_level && !begins_trace) trace_ = Trace::None;
    if (trace_ == Trace::OfOtherThings && is_about_sandboxes(message)) trace_ = Trace::OfSandbox;
    const std::string_view first_word = message.substr(0, message.find(": "));
    const bool is_exception = !envelope.has_level && first_word.find(' ') == std::string_view::npos &&
                              (first_word.ends_with("Error") || first_word.ends_with("Exception"));
    // In a chain of exceptions, the next traceback is of the same failure.
    if (is_exception && trace_ == Trace::OfFailure) follows_failure_ = true;
    const Trace trace = is_exception ? std::exchange(trace_, Trace::None) : trace_;
    if (trace != Trace::None && (!is_exception || trace != Trace::OfSandbox) &&
        (trace == Trace::OfFailure || !messages_.has_clue(message) || trim(message).starts_with("File \"") ||
         trim(message).starts_with("raise ")))
      return std::nullopt;

    const bool is_status_line = is_failed_request(message);
    const bool complains = is_exception ? trace == Trace::OfSandbox || is_about_sandboxes(message)
                                        : (envelope.is_warning || tells_of_failure(message)) &&
                                              (is_about_sandboxes(envelope.logger + envelope.message) ||
                                               has_an_address(message) ||
                                               (envelope.is_warning && may_be_of_a_sandboxs_server(message)));
    auto line = messages_.read(message, complains || is_status_line);
    follows_failure_ = line && line->event && is_failure(*line->event);
    // A stack trace quotes the source of a logging call.
    if (!line || line->sandbox.starts_with('{') || line->sandbox.starts_with('%')) return std::nullopt;
    if (line->event && is_handover(*line->event)) note_address(message);
    line->is_status_line = is_status_line && line->event == LogEvent::Complains && !envelope.is_warning;
    line->stamp = envelope.stamp;
    line->source = envelope.source;
    line->hash = hash_text(trim(text));
    return line;
  }

  /// The code around a provider may tell of a sandbox only by where it listens.
  void note_address(std::string_view message) {
    constexpr std::string_view scheme = "http://";
    constexpr size_t most_addresses = 64;
    const size_t start = message.find(scheme);
    if (start == std::string_view::npos) return;
    const std::string_view rest = message.substr(start + scheme.size());
    const std::string address{rest.substr(0, rest.find_first_of("/ ),"))};
    if (address.empty() || contains(addresses_, address)) return;
    if (addresses_.size() == most_addresses) addresses_.erase(addresses_.begin());
    addresses_.push_back(address);
  }

  bool has_an_address(std::string_view text) const {
    return std::ranges::any_of(
        addresses_, [&](const std::string& each) { return text.find(each) != std::string_view::npos; });
  }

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
    // One failure is told once, and best in the provider's own words.
    if (!reading.lines.empty() && is_told_twice(reading.lines.back(), line)) {
      if (line.is_status_line) return;
      reading.lines.pop_back();
    }
    reading.lines.push_back(std::move(line));
  }

  static bool is_told_twice(const LogLine& first, const LogLine& second) {
    const bool are_near = !first.stamp || !second.stamp || *second.stamp - *first.stamp <= 2s;
    return (first.is_status_line || second.is_status_line) && !first.text.empty() && !second.text.empty() &&
           first.source == second.source && are_near;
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
    if (line.event == LogEvent::CallFailed || line.event == LogEvent::Complains)
      return using_wanted_.contains(line.source);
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

  enum class Trace : uint8_t { None, OfFailure, OfSandbox, OfOtherThings };

  Trace trace_ = Trace::None;  ///< the traceback that is being read
  bool follows_failure_ = false;
  const MessageReader& messages_;
  const LogFilter& filter_;
  std::set<std::string> wanted_;
  std::set<std::string> using_wanted_;
  std::vector<std::string> addresses_;  ///< the latest
  const std::string unread_ = "that mention a sandbox but tell nothing of its life";
  const std::string unrelated_ = "about other things";
};

/// Drops each stretch that is a second paste of an earlier one. It begins where time runs backward; or, with
/// no stamps, at the middle.
int64_t drop_second_pastes(std::vector<LogLine>& lines) {
  const size_t half = lines.size() / 2;
  const bool is_doubled =
      half > 2 && std::ranges::equal(std::span{lines}.first(half), std::span{lines}.subspan(half), {},
                                     &LogLine::hash, &LogLine::hash);
  std::vector<LogLine> kept;
  std::map<uint64_t, size_t> places;
  size_t repeating = SIZE_MAX;
  for (LogLine& line : std::span{lines}.first(is_doubled ? half : lines.size())) {
    const auto earlier = places.find(line.hash);
    if (repeating >= kept.size() || kept[repeating].hash != line.hash)
      repeating = earlier != places.end() && line.stamp < kept.back().stamp ? earlier->second : SIZE_MAX;
    if (repeating != SIZE_MAX) {
      ++repeating;
      continue;
    }
    places.emplace(line.hash, kept.size());
    kept.push_back(std::move(line));
  }
  const int64_t dropped = std::ssize(lines) - std::ssize(kept);
  lines = std::move(kept);
  return dropped;
}

}  // namespace

ParsedLogs read_logs(const std::vector<std::string>& files, const LogFilter& filter, const Scenario& like) {
  const MessageReader messages{like};
  Collector collector{filter, messages};
  for (const std::string& file : files) collector.read(file, files.size() > 1);
  ParsedLogs& reading = collector.reading;
  if (const int64_t dropped = drop_second_pastes(reading.lines))
    reading.ignored["that were pasted twice"] = dropped;
  const auto names_a_sandbox = [](const LogLine& line) {
    return line.event && (line.event == LogEvent::Prepares || !(line.sandbox + line.thread).empty());
  };
  if (std::ranges::any_of(reading.lines, names_a_sandbox)) return std::move(reading);
  std::string cause =
      fmt::format("none of its {} says what became of a sandbox", count_of(reading.lines_in_all, "line"));
  if (std::ranges::any_of(reading.lines, [](const LogLine& line) { return !line.text.empty(); })) {
    cause =
        "it has failures, but no line that says which sandbox they went to; add the lines before them, "
        "from "
        "where that sandbox was created, and those of the other gateways";
  }
  if (reading.filtered_out > 0) {
    cause =
        fmt::format("--sandbox, --since and --until leave out all of its {} (they need lines with a time)",
                    count_of(reading.filtered_out, "sandbox line"));
  }
  throw InputError(fmt::format("{}: {}. {}", join(files, ", "), cause, messages.advice()));
}

}  // namespace sandglass
