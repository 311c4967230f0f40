#include "scenarios/format/node.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

namespace sandglass {

struct Node::Document {
  std::string file;
  Json root{};
  std::map<std::string, int> lines{};  ///< by path, where the parser tells them
};

namespace {

constexpr size_t most_yaml_values = 100'000;
constexpr size_t most_members = 20'000;

std::string child_path(const std::string& parent, std::string_view key) {
  return parent.empty() ? std::string{key} : fmt::format("{}.{}", parent, key);
}

std::optional<double> parse_number(std::string_view text) {
  std::string digits{trim(text)};
  std::erase(digits, '_');
  if (digits.starts_with('+')) digits.erase(0, 1);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  const bool whole = error == std::errc{} && end == digits.data() + digits.size() && std::isfinite(value);
  return whole ? std::optional{value} : std::nullopt;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

/// Checks what the JSON parser lets through, and words its errors without quoting the input.
class JsonCheck final : public nlohmann::json_sax<Json> {
 public:
  std::string problem;

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second)
      problem = fmt::format("the key '{:.80}' appears twice in one object", name);
    if (keys_.back().size() > most_members) problem = fmt::format("an object has over {} keys", most_members);
    return problem.empty();
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    problem = error.what();
    problem.erase(0, problem.find("] ") + 2);
    problem.erase(std::min(problem.find("; last read"), problem.size()));
    problem = "it is not valid JSON: " + problem;
    return false;
  }

 private:
  bool enter() {
    keys_.emplace_back();
    if (std::ssize(keys_) > deepest_nesting)
      problem = fmt::format("it nests deeper than {} levels", deepest_nesting);
    return problem.empty();
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

/// Turns YAML into JSON, expanding aliases and merge keys within limits.
class YamlConverter {
 public:
  YamlConverter(const std::string& file, std::map<std::string, int>& lines) : file_(file), lines_(lines) {}

  Json convert(const YAML::Node& node, const std::string& path, int depth) {
    if (depth > deepest_nesting) fail(node, fmt::format("it nests deeper than {} levels", deepest_nesting));
    if (++values_ > most_yaml_values)
      fail(node, fmt::format("it expands to over {} values", most_yaml_values));
    // The last two are Compose's.
    if (node.Tag().starts_with('!') && !contains(Names{"!", "!reset", "!override"}, node.Tag()))
      fail(node, "it has a YAML tag that the application does not know");
    if (node.IsScalar()) return scalar(node);
    if (node.IsMap()) return mapping(node, path, depth, {});
    Json list;
    if (node.IsSequence()) list = Json::array();
    for (const auto& item : node)
      list.push_back(convert(item, fmt::format("{}[{}]", path, list.size()), depth + 1));
    return list;
  }

  Json mapping(const YAML::Node& node, const std::string& path, int depth, const Names& only) {
    if (node.size() > most_members) fail(node, fmt::format("a mapping has over {} keys", most_members));
    Json object = Json::object();
    for (const auto& entry : node) {
      const std::string key = entry.first.Scalar();
      if (key == "<<") {
        merge(object, convert(entry.second, path, depth + 1));
      } else if (only.empty() || contains(only, key)) {
        lines_[child_path(path, key)] = entry.first.Mark().line + 1;
        object[key] = convert(entry.second, child_path(path, key), depth + 1);
      }
    }
    return object;
  }

 private:
  static void merge(Json& object, const Json& defaults) {
    if (defaults.is_array()) {
      for (const Json& each : defaults) merge(object, each);
    } else if (defaults.is_object()) {
      for (const auto& [key, value] : defaults.items()) object.emplace(key, Json(value));
    }
  }

  static Json scalar(const YAML::Node& node) {
    const std::string& text = node.Scalar();
    if (node.Tag() != "?") return text;
    if (const auto flag = parse_boolean(text)) return *flag;
    if (const auto number = parse_number(text)) {
      const bool whole = text.find_first_of(".eE") == std::string::npos && std::abs(*number) < 0x1p53;
      return whole ? Json(static_cast<int64_t>(*number)) : Json(*number);
    }
    return text;
  }

  [[noreturn]] void fail(const YAML::Node& node, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", file_, node.Mark().line + 1, cause));
  }

  const std::string& file_;
  std::map<std::string, int>& lines_;
  size_t values_ = 0;
};

}  // namespace

Node Node::parse_json(std::string_view text, const std::string& file) {
  JsonCheck check;
  if (!Json::sax_parse(text, &check, Json::input_format_t::json, true, true)) {
    throw InputError(fmt::format("{}: {}", file, trim(text).empty() ? "it is empty" : check.problem));
  }
  const auto document = std::make_shared<Document>(Document{file});
  document->root = Json::parse(text, nullptr, true, true);
  return {document, &document->root, ""};
}

Node Node::parse_yaml(const std::string& text, const std::string& file, const Names& sections) {
  if (text.size() > largest_yaml)
    throw InputError(
        fmt::format("{}: it is larger than {} KiB, the limit for YAML", file, largest_yaml >> 10U));
  const auto document = std::make_shared<Document>(Document{file});
  try {
    // Without the mark of a document's end, the parser lets the end of the text close a quote.
    const std::vector<YAML::Node> roots = YAML::LoadAll(text + "\n...\n");
    if (roots.empty() || !roots.front().IsMap())
      throw InputError(fmt::format("{}: expected a YAML mapping of settings", file));
    for (const YAML::Node& other : std::span{roots}.subspan(1)) {
      if (!other.IsNull())
        throw InputError(fmt::format("{}:{}: a second YAML document begins", file, other.Mark().line + 1));
    }
    document->root = YamlConverter{file, document->lines}.mapping(roots.front(), "", 0, sections);
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
      throw InputError(
          fmt::format("{}:{}: it is not valid YAML: a quote is still open", file, error.mark.line));
    throw InputError(fmt::format("{}:{}:{}: it is not valid YAML: {}", file, error.mark.line + 1,
                                 error.mark.column + 1, error.msg));
  }
  return {document, &document->root, ""};
}

std::string Node::place() const {
  const auto line = document_->lines.find(path_);
  return fmt::format("{}{}{}{:.200}", document_->file,
                     line == document_->lines.end() ? "" : fmt::format(":{}", line->second),
                     path_.empty() ? "" : ": ", path_);
}

void Node::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", place(), cause));
}

bool Node::is_null() const {
  return value_->is_null();
}

bool Node::is_object() const {
  return value_->is_object();
}

bool Node::is_text() const {
  return value_->is_string();
}

Node Node::member(const std::string& key, const Json& value) const {
  return {document_, &value, child_path(path_, key)};
}

std::optional<Node> Node::find(std::string_view key) const {
  if (!is_object()) fail("expected an object");
  const auto found = value_->find(std::string{key});
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return member(found.key(), *found);
}

Node Node::at(std::string_view key) const {
  if (auto found = find(key)) return *found;
  for (const auto& [name, value] : members()) {
    if (name != key && name.size() + 2 >= key.size() && key.size() + 2 >= name.size() &&
        nearest_name(name, {key}))
      value.fail(fmt::format("'{0}' is missing; did you mean '{0}' by this?", key));
  }
  fail(fmt::format("'{}' is missing", key));
}

std::vector<std::pair<std::string, Node>> Node::members() const {
  if (!is_object()) fail("expected an object");
  std::vector<std::pair<std::string, Node>> found;
  for (auto entry = value_->begin(); entry != value_->end(); ++entry) {
    if (!entry->is_null()) found.emplace_back(entry.key(), member(entry.key(), *entry));
  }
  return found;
}

void Node::allow_only(const Names& keys) const {
  for (const auto& [key, value] : members()) {
    if (!contains(keys, key)) fail(unknown_name("key", key, keys));
  }
}

std::vector<Node> Node::items() const {
  if (!value_->is_array()) fail("expected a list");
  std::vector<Node> found;
  for (const Json& item : *value_)
    found.push_back({document_, &item, fmt::format("{}[{}]", path_, found.size())});
  return found;
}

std::string Node::text() const {
  if (!is_text()) fail("expected a string");
  return value_->get<std::string>();
}

double Node::number() const {
  if (value_->is_number()) return value_->get<double>();
  if (const auto quoted = is_text() ? parse_number(text()) : std::nullopt) return *quoted;
  fail("expected a number");
}

int64_t Node::integer(int64_t low, int64_t high) const {
  const double value = number();
  if (value != std::floor(value)) fail("expected a whole number");
  if (value < static_cast<double>(low)) fail(fmt::format("must be at least {}", low));
  if (value > static_cast<double>(high)) fail(fmt::format("must be at most {}", high));
  return static_cast<int64_t>(value);
}

bool Node::boolean() const {
  if (value_->is_boolean()) return value_->get<bool>();
  if (const auto quoted = is_text() ? parse_boolean(text()) : std::nullopt) return *quoted;
  if (*value_ == 0 || *value_ == 1) return *value_ == 1;
  fail("expected true or false");
}

Duration Node::duration(Duration low, Duration high) const {
  std::optional<Duration> value;
  if (value_->is_number()) value = from_seconds(number());
  if (is_text()) value = parse_duration(text());
  if (!value) fail(R"(expected a duration, such as "500ms", "30s" or "2m")");
  if (*value < low) fail(fmt::format("must be at least {}", format_duration(low)));
  if (*value > high) fail(fmt::format("must be at most {}", format_duration(high)));
  return *value;
}

void Node::check_format(std::string_view what) const {
  if (!is_object() || !find("format")) {
    fail(fmt::format("it is not a sandglass {}: \"format\": {} is missing", what, file_format));
  }
  const Node format = at("format");
  if (format.number() != file_format)
    format.fail(fmt::format("this release reads format {} only", file_format));
}

}  // namespace sandglass
