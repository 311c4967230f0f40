#include "logs/json_records.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

#include "logs/stamp.hpp"
#include "scenarios/format/node.hpp"

namespace sandglass {
namespace {

/// By path, in lower case and with "_" between its parts, so that "a.b", "a_b" and a nested "b" are one.
using Fields = std::vector<std::pair<std::string, std::string>>;

Fields fields_of(const Json& record) {
  Fields fields;
  const Json flat = record.flatten();
  for (const auto& [pointer, value] : flat.items()) {
    std::string path = to_lower(pointer);
    std::ranges::replace_if(
        path, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    if (!value.is_null())
      fields.emplace_back(path, value.is_string() ? value.get<std::string>() : value.dump());
  }
  // The outermost field of a name is the record's own.
  std::ranges::stable_sort(fields, {}, [](const auto& field) { return field.first.size(); });
  return fields;
}

std::string first_of(const Fields& fields, std::initializer_list<std::string_view> endings) {
  for (const std::string_view ending : endings) {
    for (const auto& [path, value] : fields) {
      if (path.ends_with(ending) && !value.empty()) return value;
    }
  }
  return {};
}

/// A number is since 1970, in seconds or in any thousandth part of them.
std::optional<Duration> time_of(const Fields& fields) {
  const std::string text = first_of(fields, {"_timestamp", "_time", "_asctime", "_ts", "_date"});
  if (const auto stamp = find_stamp(text)) return stamp->time;
  double seconds = 0;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  constexpr double year_2001 = 1e9;
  constexpr double year_2286 = 1e10;
  for (int part = 0; part < 3 && seconds >= year_2286; ++part) seconds /= 1000;
  if (!(seconds >= year_2001 && seconds < year_2286)) return std::nullopt;
  return std::chrono::round<Duration>(std::chrono::duration<double>{seconds});
}

/// Loki lists streams, each with its labels and its pairs of a time and a line.
void add_records(const Json& value, std::vector<Json>& records) {
  if (value.is_array()) {
    for (const Json& item : value) add_records(item, records);
  } else if (!value.is_object()) {
    if (value.is_string()) records.push_back({{"line", value}});
  } else if (value.contains("values") && value["values"].is_array()) {
    for (const Json& pair : value["values"]) {
      if (pair.is_array() && pair.size() >= 2)
        records.push_back(
            {{"timestamp", pair[0]}, {"line", pair[1]}, {"labels", value.value("stream", Json{})}});
    }
  } else {
    for (const char* key : {"data", "result", "streams", "events"}) {
      if (value.contains(key) && value[key].is_structured() && !value.contains("message"))
        return add_records(value[key], records);
    }
    records.push_back(value);
  }
}

}  // namespace

std::optional<Envelope> read_json_record(const std::string& text) {
  constexpr int64_t most_brackets = 100;
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > most_brackets) return std::nullopt;
  const Json record = Json::parse(text, nullptr, false);
  if (!record.is_object()) return std::nullopt;
  const Fields fields = fields_of(record);
  Envelope envelope{.stamp = time_of(fields)};
  for (const auto& [path, value] : fields) {
    if (envelope.message.empty() &&
        contains(Names{"_message", "_log", "_line", "_msg", "_event", "_textpayload"}, path))
      envelope.message = value;
  }
  if (envelope.message.empty()) return std::nullopt;
  envelope.source =
      first_of(fields, {"_pod_name", "_pod", "_task_arn", "_logstreamname", "_container_name", "_instance"});
  if (envelope.source.empty())
    envelope.source =
        trim(first_of(fields, {"_hostname", "_host_name", "_host"}) + " " + first_of(fields, {"_pid"}));
  const std::string level = first_of(fields, {"_levelname", "_level", "_severity"});
  envelope.has_level = !level.empty();
  envelope.is_warning = is_warning_level(level);
  envelope.logger = first_of(fields, {"_logger"});
  return envelope;
}

bool begins_json_document(std::string_view start) {
  constexpr size_t enough = 200;
  std::string packed{start.substr(0, enough)};
  std::erase_if(packed, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return std::ranges::any_of(
      Names{"[{\"", "[\"", R"({"status":"success","data")", "{\"data\":{", "{\"streams\":[", "{\"events\":["},
      [&](std::string_view opening) { return packed.starts_with(opening); });
}

void read_json_document(std::string_view text, const std::string& file,
                        const std::function<void(std::string_view)>& on_line) {
  std::vector<Json> records;
  add_records(Node::parse_json(text, file).json(), records);
  std::vector<std::pair<std::optional<Duration>, std::string>> lines;
  lines.reserve(records.size());
  for (const Json& record : records)
    lines.emplace_back(time_of(fields_of(record)),
                       record.dump(-1, ' ', false, Json::error_handler_t::replace));
  if (!lines.empty() && lines.front().first > lines.back().first) std::reverse(lines.begin(), lines.end());
  std::ranges::stable_sort(lines, {}, [](const auto& line) { return line.first; });
  for (const auto& [time, line] : lines) on_line(line);
}

}  // namespace sandglass
