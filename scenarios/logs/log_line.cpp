#include "scenarios/logs/log_line.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "model/basics/names.hpp"
#include "scenarios/logs/dialect.hpp"
#include "scenarios/logs/stamp.hpp"

// What surrounds a message in a pasted log.
namespace sandglass {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t longest_prefix = 200;
/// Text that is copied from a web page has non-breaking spaces.
constexpr std::string_view web_space = "\xC2\xA0";

std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t escape = line.find('\033'); escape != npos; escape = line.find('\033')) {
    plain += line.substr(0, escape);
    const size_t last = line.find_first_not_of("[0123456789;", escape + 1);
    line.remove_prefix(last == npos ? line.size() : last + 1);
  }
  return plain += line;
}

/// An application's JSON logs, or those that Docker keeps, as the line that they stand for.
std::optional<std::string> from_json(std::string_view line) {
  const size_t start = line.find("{\"");
  if (start >= longest_prefix || std::ranges::count(line, '[') + std::ranges::count(line, '{') > 100)
    return {};
  const auto record = nlohmann::json::parse(line.substr(start), nullptr, false);
  if (!record.is_object()) return std::nullopt;
  const auto first_of = [&](std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (record.contains(key) && record[key].is_string()) return record[key].get<std::string>();
    }
    return std::string{};
  };
  const std::string message = first_of({"message", "log", "event", "msg"});
  if (message.empty()) return std::nullopt;
  return std::string{line.substr(0, start)} + first_of({"timestamp", "time", "asctime"}) + " " + message;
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

}  // namespace

std::optional<LogLine> parse_log_line(std::string_view line, const LogDialect& dialect) {
  std::string rewritten;
  if (line.find('\033') != npos) line = rewritten = without_colours(line);
  if (line.find(web_space) != npos)
    line = rewritten = boost::algorithm::replace_all_copy(std::string{line}, web_space, " ");
  auto parsed = dialect.parse_message(line);
  if (!parsed) return std::nullopt;
  if (auto plain = from_json(line)) {
    line = rewritten = std::move(*plain);
    parsed = dialect.parse_message(line);
  }
  // A stack trace quotes the source of a logging call.
  if (!parsed || parsed->sandbox.starts_with('{') || parsed->sandbox.starts_with('%')) return std::nullopt;
  // A time further on, as in the headers of a failed call, is not the line's own.
  const auto stamp = find_stamp(line.substr(0, std::min(line.find("Failed to"), longest_prefix)));
  if (stamp) parsed->stamp = stamp->time;
  parsed->source = source_in(line, stamp);
  return parsed;
}

const ProviderInfo& provider_of_logs() {
  return *std::ranges::find_if(providers(), [](const ProviderInfo& each) { return each.logs != nullptr; });
}

}  // namespace sandglass
