#include "logs/log_line.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "logs/json_records.hpp"
#include "logs/stamp.hpp"
#include "model/basics/names.hpp"

// What surrounds a message in a pasted log.
namespace sandglass {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t longest_prefix = 200;
/// Text that is copied from a web page has non-breaking spaces, and long dashes.
constexpr std::string_view web_space = "\xC2\xA0";
constexpr auto level_names =
    std::to_array<std::string_view>({"DEBUG", "INFO", "WARNING", "WARN", "ERROR", "CRITICAL", "[debug",
                                     "[info", "[warning", "[error", "[critical"});

std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t escape = line.find('\033'); escape != npos; escape = line.find('\033')) {
    plain += line.substr(0, escape);
    const size_t last = line.find_first_not_of("[0123456789;", escape + 1);
    line.remove_prefix(last == npos ? line.size() : last + 1);
  }
  return plain += line;
}

/// Compose writes "name  | ", kubectl "[pod/name/container] ", and stern "pod container ".
std::string_view source_in(std::string_view line, std::optional<Stamp> stamp) {
  line = line.substr(0, longest_prefix);
  const size_t start = std::min(line.find_first_not_of(" \t>*-`"), line.size());
  const std::string_view head =
      line.substr(0, stamp ? stamp->position : npos).substr(std::min(start, stamp ? stamp->position : npos));
  const std::string_view first_word = head.substr(0, head.find_first_of(" |"));
  const bool is_level =
      contains(Names{"info", "[info]", "[info", "warning", "[warning]", "error", "[error]", "[error", "["},
               to_lower(first_word));
  if (is_level) return {};
  if (trim(head.substr(first_word.size())).starts_with('|')) return first_word;
  if (head.starts_with('[') && head.find(']') != npos) return head.substr(1, head.find(']') - 1);
  return stamp ? first_word : std::string_view{};
}

/// The journal writes a time and then "host unit[pid]: ". Returns that, and leaves what follows it in `line`.
std::string_view take_journal_source(std::string_view& line) {
  const size_t end = line.substr(0, longest_prefix).find("]: ");
  if (end == npos) return {};
  const size_t bracket = line.find_last_not_of("0123456789", end - 1);
  const size_t unit = line.rfind(' ', end);
  if (bracket == npos || bracket + 1 == end || line[bracket] != '[' || unit == npos || unit == 0) return {};
  const size_t host = line.rfind(' ', unit - 1);
  if (host == npos || !find_stamp(line.substr(0, host))) return {};
  const std::string_view source = line.substr(host + 1, end - host);
  line.remove_prefix(end + 3);
  return source;
}

/// The first level's place and size.
std::pair<size_t, size_t> find_level(std::string_view line) {
  std::pair<size_t, size_t> first{npos, 0};
  for (const std::string_view name : level_names) {
    const size_t at = line.substr(0, longest_prefix).find(name);
    if (at >= first.first) continue;
    const auto is_letter = [&](size_t index) {
      return index < line.size() && std::isalnum(static_cast<unsigned char>(line[index])) != 0;
    };
    if (!is_letter(at - 1) && !is_letter(at + name.size())) first = {at, name.size()};
  }
  return first;
}

std::string_view without_leading(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

void open_text(std::string_view line, Envelope& envelope) {
  const std::string_view whole = line;
  if (const std::string_view journal = take_journal_source(line); !journal.empty()) {
    envelope.source = journal;
    envelope.stamp = find_stamp(whole)->time;
  }
  const auto [level, size] = find_level(line);
  // A time further on, as in the headers of a failed call, is not the line's own.
  const auto stamp = find_stamp(line.substr(0, std::min(line.find("Failed to"), longest_prefix)));
  if (stamp) envelope.stamp = stamp->time;
  const std::string_view prefix = source_in(line, stamp);
  if (envelope.source.empty()) envelope.source = prefix;
  if (level == npos) {
    const size_t after = prefix.empty() ? 0 : line.find(prefix) + prefix.size();
    envelope.message = without_leading(line.substr(after), " |]");
    return;
  }
  envelope.has_level = true;
  envelope.is_warning = is_warning_level(without_leading(line.substr(level, size), "["));
  std::string_view rest = without_leading(line.substr(level + size), " -:|]");
  // The logger's name stands before the level, or after it.
  const size_t name = rest.find_first_of(" :");
  if (name != npos && rest.substr(0, name).find('.') != npos)
    rest = without_leading(rest.substr(name), " -:|");
  envelope.logger =
      line.substr(0, line.size() - rest.size()).substr(std::min(level, stamp ? stamp->position : 0));
  envelope.message = rest;
}

}  // namespace

Envelope open_envelope(std::string_view line) {
  std::string plain = without_colours(line);
  boost::algorithm::replace_all(plain, web_space, " ");
  for (const std::string_view dash : {" \xE2\x80\x93 ", " \xE2\x80\x94 "})
    boost::algorithm::replace_all(plain, dash, " - ");
  Envelope envelope;
  // Docker wraps an application's JSON in its own.
  for (int depth = 0; depth < 2; ++depth) {
    const size_t start = plain.find("{\"");
    const auto record = start < longest_prefix ? read_json_record(plain.substr(start)) : std::nullopt;
    if (!record) break;
    Envelope outside;
    open_text(plain.substr(0, start), outside);
    if (envelope.source.empty()) envelope.source = record->source.empty() ? outside.source : record->source;
    if (record->stamp || outside.stamp) envelope.stamp = record->stamp ? record->stamp : outside.stamp;
    envelope.has_level = record->has_level;
    envelope.is_warning = record->is_warning;
    envelope.logger = record->logger;
    plain = without_colours(trim(record->message));
  }
  open_text(plain, envelope);
  return envelope;
}

bool is_warning_level(std::string_view level) {
  return contains(Names{"warning", "warn", "error", "critical", "fatal"}, to_lower(level));
}

}  // namespace sandglass
