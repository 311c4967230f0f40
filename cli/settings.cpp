#include "cli/settings.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <sstream>

#include "model/basics/names.hpp"
#include "model/invariant.hpp"
#include "scenarios/format/text_file.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

namespace fs = std::filesystem;

constexpr size_t largest_settings = size_t{1} << 20U;
/// The parser recurses once for each part of a dotted key.
constexpr int64_t most_dots_in_a_line = 1000;

enum class ValueKind : uint8_t { Name, Names, Number, Path, Program };

struct SettingKey {
  std::string_view name;
  ValueKind kind;
  std::string_view commands;  ///< beside `init`, which takes all
  std::string_view overruled_by = {};
  Names (*choices)() = nullptr;
};

constexpr std::string_view run_code = "check diff run replay export merge doctor import";

// A scenario names its own provider, and a known race is to fail its replay.
constexpr auto setting_keys = std::to_array<SettingKey>({
    {"checkout", ValueKind::Path, run_code},
    {"adapter", ValueKind::Path, run_code, "--provider"},
    {"python", ValueKind::Program, run_code},
    {"real", ValueKind::Names, run_code},
    {"provider", ValueKind::Name, "check diff doctor import advise", "--adapter",
     [] { return names_of(providers()); }},
    {"backend", ValueKind::Name, "check diff doctor import", {}, [] { return names_of(backends()); }},
    {"caller", ValueKind::Name, "check diff doctor advise", {}, [] { return names_of(caller_policies()); }},
    {"config", ValueKind::Path, "check diff run replay export doctor import advise", "--helm-values"},
    {"baseline", ValueKind::Path, "check merge"},
    {"profile", ValueKind::Name, "check diff", {}, [] { return names_of(profiles()); }},
    {"strategy", ValueKind::Name, "check diff", {}, [] { return names_of(strategies()); }},
    {"preempt",
     ValueKind::Name,
     "check diff",
     {},
     [] {
       return Names{"none", "locks", "lines"};
     }},
    {"fault",
     ValueKind::Names,
     "check diff",
     {},
     [] {
       Names names = names_of(faults());
       names.emplace_back("none");
       return names;
     }},
    {"invariant", ValueKind::Names, "check diff run replay", {}, [] { return names_of(invariants()); }},
    {"unchecked", ValueKind::Names, "check diff merge"},
    {"gateways", ValueKind::Number, "check diff"},
    {"runs", ValueKind::Number, "check diff", "--time"},
    {"seed", ValueKind::Number, "check diff"},
    {"jobs", ValueKind::Number, "check diff run merge advise"},
    {"out", ValueKind::Path, "check diff run merge"},
});

bool is_file_there(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

toml::table parse_toml(const std::string& text, const std::string& file) {
  if (text.size() > largest_settings)
    throw InputError(fmt::format("{}: it is larger than 1 MiB, the limit for TOML", file));
  std::istringstream lines{text};
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (std::ranges::count(line, '.') > most_dots_in_a_line)
      throw InputError(fmt::format("{}:{}: a line has over {} dots", file, number, most_dots_in_a_line));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}:{}: it is not valid TOML: {}", file, error.source().begin.line,
                                 error.source().begin.column, error.description()));
  }
}

std::vector<std::string> values_of(const toml::node& node, const SettingKey& key, const fs::path& file) {
  if (const toml::array* list = node.as_array(); list != nullptr && key.kind == ValueKind::Names) {
    std::vector<std::string> values;
    for (const toml::node& item : *list) std::ranges::move(values_of(item, key, file), back_inserter(values));
    return values;
  }
  if (node.is_integer() && key.kind == ValueKind::Number) return {std::to_string(node.as_integer()->get())};
  if (!node.is_string() || node.as_string()->get().empty())
    throw InputError(key.kind == ValueKind::Number ? "expected a whole number" : "expected a string");
  const std::string& text = node.as_string()->get();
  if (key.choices != nullptr) {
    std::string name = to_lower(trim(text));
    // An adapter's own invariants are not known yet.
    const bool may_be_own =
        key.name == "invariant" && read_text_file(file).find("adapter") != std::string::npos;
    if (!contains(key.choices(), name) && !may_be_own)
      throw InputError(unknown_name(key.name, text, key.choices()));
    return {std::move(name)};
  }
  const bool is_path =
      key.kind == ValueKind::Path || (key.kind == ValueKind::Program && text.find('/') != std::string::npos);
  return {is_path && file.has_parent_path() ? (file.parent_path() / text).lexically_normal().string() : text};
}

}  // namespace

fs::path settings_file_in(const fs::path& directory) {
  if (is_file_there(directory / settings_file_name)) return directory / settings_file_name;
  fs::path project = directory / "pyproject.toml";
  if (!is_file_there(project)) return {};
  // One that is not about us is none of our business, even if it is broken.
  const std::string text = read_text_file(project);
  const bool has_ours =
      text.find("sandglass") != std::string::npos && parse_toml(text, project)["tool"]["sandglass"];
  return has_ours ? project : fs::path{};
}

fs::path nearest_settings_file() {
  std::error_code error;
  fs::path upward;
  for (fs::path here = fs::current_path(error);; here = here.parent_path(), upward /= "..") {
    if (fs::path file = settings_file_in(upward); !file.empty()) return file;
    if (!here.has_relative_path() || fs::exists(here / ".git", error)) return {};
  }
}

std::vector<Setting> settings_for(const Options& options, const fs::path& file,
                                  const std::function<bool(const std::string& flag)>& is_given) {
  const toml::table whole = parse_toml(read_text_file(file), file);
  const bool is_nested = whole["tool"]["sandglass"].node() != nullptr;
  const toml::table* table = is_nested ? whole["tool"]["sandglass"].as_table() : &whole;
  if (table == nullptr) throw InputError(fmt::format("{}: tool.sandglass: expected a table", file.string()));
  const bool compares_configs = options.command == "diff" && is_file_there(options.base);
  std::vector<Setting> settings;
  for (const auto& [name, node] : *table) {
    Setting setting{fmt::format("--{}", name.str()),
                    {},
                    fmt::format("{}:{}: {:.200}", file.string(), node.source().begin.line, name.str())};
    try {
      const SettingKey& key = find_named(setting_keys, "key", name.str());
      setting.flag = fmt::format("--{}", key.name);
      setting.values = values_of(node, key, file);
      if (options.command == "diff" && !compares_configs && key.name == "checkout") setting.flag = "--head";
      const bool applies = options.command == "init" || contains(split_words(key.commands), options.command);
      if (!applies || is_given(setting.flag) || is_given(std::string{key.overruled_by}) ||
          (compares_configs && key.name == "config") || setting.values.empty())
        continue;
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", setting.place, error.what()));
    }
    settings.push_back(std::move(setting));
  }
  return settings;
}

std::string format_settings(const Options& options) {
  const Options usual;
  std::ostringstream text;
  text << "# Each key stands for the flag of its name. A flag on the command line overrules it.\n";
  const auto write = [&](std::string_view key, const auto& value) {
    text << toml::toml_formatter{toml::table{{key, value}}, toml::format_flags::allow_unicode_strings}
         << '\n';
  };
  for (const auto& [key, member] : std::initializer_list<std::pair<const char*, std::string Options::*>>{
           {"checkout", &Options::checkout},
           {"adapter", &Options::adapter},
           {"provider", &Options::provider},
           {"backend", &Options::backend},
           {"caller", &Options::caller},
           {"config", &Options::config},
           {"python", &Options::python},
           {"baseline", &Options::baseline},
           {"profile", &Options::profile},
           {"strategy", &Options::strategy},
           {"preempt", &Options::preempt}}) {
    if (options.*member != usual.*member) write(key, options.*member);
  }
  for (const auto& [key, names] : {std::pair{"real", &options.real}, std::pair{"fault", &options.faults},
                                   std::pair{"invariant", &options.invariants}}) {
    toml::array list;
    list.insert(list.end(), names->begin(), names->end());
    if (!list.empty()) write(key, list);
  }
  if (options.gateways != usual.gateways) write("gateways", options.gateways);
  if (options.runs != usual.runs) write("runs", static_cast<int64_t>(options.runs));
  if (options.seed != usual.seed) write("seed", static_cast<int64_t>(options.seed));
  return text.str();
}

}  // namespace sandglass
