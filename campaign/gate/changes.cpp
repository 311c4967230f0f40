#include "campaign/gate/changes.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <regex>

#include "reports/json_fields.hpp"

namespace sandglass {
namespace {

namespace fs = std::filesystem;
using Kind = Statement::Kind;

bool matches_pattern(std::string_view pattern, const std::string& text) {
  return fnmatch(std::string{pattern}.c_str(), text.c_str(), 0) == 0;
}

bool lies_in(const std::string& file, const std::string& place) {
  return file == place || file.starts_with(place + "/");
}

/// A package's tests and pictures manage no sandbox.
bool may_be_run(const std::string& file) {
  const auto is_like = [&](std::string_view pattern) { return matches_pattern(pattern, "/" + file); };
  return std::ranges::any_of(Names{"*.py", "*.lua", "*.sql", "*.sh"}, is_like) &&
         std::ranges::none_of(Names{"*/tests/*", "*/test_*.py", "*_test.py", "*/conftest.py"}, is_like);
}

/// The deeper tree counts, since one may lie in the other.
std::optional<fs::path> path_in_either(const PythonHost& host, const fs::path& file) {
  const bool is_base_deeper = host.base_checkout.string().size() > host.checkout.string().size();
  auto inside = path_within(is_base_deeper ? host.base_checkout : host.checkout, file);
  return inside ? inside : path_within(is_base_deeper ? host.checkout : host.base_checkout, file);
}

/// The part of a module's path that its name stands for.
fs::path path_of_module(const std::string& module, const fs::path& file) {
  std::string path = module;
  std::ranges::replace(path, '.', '/');
  return file.filename() == "__init__.py" ? path + "/__init__.py" : path + ".py";
}

std::string what_to_do(const std::vector<const ChangedFunction*>& unreached,
                       const std::set<std::string>& loaded) {
  const ChangedFunction& first = *unreached.front();
  const bool is_whole_file = !loaded.contains(first.file) || first.function.starts_with('<');
  return fmt::format(
      "none of the changed sandbox code ran{}. If the search can reach it, widen the search: leave out "
      "--provider, "
      "--backend, --profile and --fault, give more --runs, or have the adapter call it. To accept it as not "
      "searched, add \"{}\" to "
      "the setting `unchecked`",
      loaded.contains(first.file) ? "" : fmt::format(", and no run loaded {}", first.file),
      is_whole_file ? first.file : first.function);
}

}  // namespace

Changes::Changes(const std::string& json) {
  const Json rows = Json::parse(json, nullptr, false);
  if (!rows.is_array()) throw RunFailure("cannot read what differs between the trees");
  const Names kinds{"changed", "of-removed-function", "context", "at-import"};
  for (const Json& row : rows) {
    const auto kind =
        static_cast<Kind>(std::ranges::find(kinds, row.at("kind").get<std::string>()) - kinds.begin());
    const auto shown = decoded<Story::SourceLine>(row.at("shown"));
    std::optional<SwitchPoint> point;
    std::optional<Place> counterpart;
    if (const auto found = row.find("switch"); found != row.end()) {
      point = {{found->at("function"), row.at("code")}, found->at("weight")};
      if (const Json& place = found->at("counterpart"); !place.is_null())
        counterpart = {place.at(0), place.at(1)};
    }
    statements.push_back({kind, row.at("is_base"), row.at("file"), row.at("function"),
                          row.value("start", shown.line), shown, point, counterpart, row.value("alias", ""),
                          row.value("line", 0), row.value("code", ""),
                          row.value("checks", std::vector<int>{}),
                          row.value("numbers", std::vector<int64_t>{}), row.at("is_named")});
  }
}

std::set<size_t> Changes::changed() const {
  std::set<size_t> numbers;
  for (size_t number = 0; number < statements.size(); ++number) {
    if (statements[number].kind != Kind::Context) numbers.insert(number);
  }
  return numbers;
}

std::map<size_t, SwitchPoint> Changes::switch_points(const std::string& adapter) const {
  std::map<size_t, SwitchPoint> points;
  for (size_t number = 0; number < statements.size(); ++number) {
    const Statement& each = statements[number];
    if (each.switch_point && each.file != adapter) points.emplace(number, *each.switch_point);
  }
  return points;
}

void Changes::name_counterparts(OtherSide& base) const {
  for (const Statement& each : statements) {
    if (!each.alias.empty()) base.aliases[each.function.substr(each.function.rfind('.') + 1)] = each.alias;
    if (!each.switch_point || !each.counterpart) continue;
    const Place& place = each.switch_point->place;
    if (place != *each.counterpart)
      (each.is_base ? base.places_here : base.places_there).emplace(place, *each.counterpart);
  }
}

std::set<std::string> Changes::files() const {
  std::set<std::string> names;
  for (const Statement& statement : statements) names.insert({statement.file, statement.shown.file});
  return names;
}

bool Changes::reach_beyond_functions(const std::set<std::string>& among_files) const {
  return std::ranges::any_of(statements, [&](const Statement& each) {
    return (each.kind == Kind::AtImport || each.kind == Kind::OfRemovedFunction) &&
           among_files.contains(each.file);
  });
}

bool Changes::remove_statements() const {
  Counts growth;
  for (const Statement& each : statements) {
    if (each.kind == Kind::Changed)
      growth[fmt::format("{}:{}", each.shown.file, each.shown.line)] += each.is_base ? -1 : 1;
  }
  return std::ranges::any_of(growth, [](const auto& place) { return place.second < 0; });
}

bool SandboxCode::has(const std::string& file) const {
  return may_be_run(file) &&
         (std::ranges::any_of(packages, [&](const std::string& package) { return lies_in(file, package); }) ||
          std::ranges::any_of(patterns,
                              [&](const std::string& pattern) { return matches_pattern(pattern, file); }));
}

bool SandboxCode::accepts_unchecked(const std::string& file, const std::string& function) const {
  const auto is_file = [&](std::string name) {
    name = fs::path{name}.lexically_normal();
    if (name.ends_with('/')) name.pop_back();
    return matches_pattern("*/" + name, "/" + file) || matches_pattern("*/" + name + "/*", "/" + file);
  };
  const auto is_function = [&](const std::string& name) {
    return matches_pattern("*." + name, "." + function) ||
           matches_pattern("*." + name + ".*", "." + function);
  };
  return std::ranges::any_of(unchecked, [&](const std::string& name) {
    const size_t colon = name.find(':');
    if (colon == std::string::npos) return is_file(name) || is_function(name);
    return is_file(name.substr(0, colon)) && is_function(name.substr(name.rfind(':') + 1));
  });
}

std::set<std::string> files_in_trees(const PythonHost& host, const LoadedCode& loaded) {
  std::set<std::string> files;
  for (const auto& [file, facts] : loaded.files) {
    if (const auto inside = facts.is_installed ? std::nullopt : path_in_either(host, file))
      files.insert(*inside);
  }
  return files;
}

std::set<std::string> packages_in_trees(const PythonHost& host, const LoadedCode& loaded) {
  std::set<std::string> packages;
  for (const auto& [file, facts] : loaded.files) {
    auto inside = facts.is_installed || facts.module.empty() ? std::nullopt : path_in_either(host, file);
    if (!inside) continue;
    const std::string below = path_of_module(facts.module, file);
    for (auto depth = std::ranges::count(below, '/'); depth > 0 && inside->has_parent_path(); --depth)
      inside = inside->parent_path();
    packages.insert(*inside);
  }
  return packages;
}

bool only_head_mentions(const std::string& word, const PythonHost& host, const LoadedCode& loaded) {
  const auto is_in = [&](const fs::path& tree) {
    return std::ranges::any_of(files_in_trees(host, loaded), [&](const std::string& file) {
      const std::string text = bytes_of_file(tree / file);
      const std::regex whole{"\\b" + word + "\\b"};
      return text.find(word) != std::string::npos && std::regex_search(text, whole);
    });
  };
  return !host.base_checkout.empty() && is_in(host.checkout) && !is_in(host.base_checkout);
}

void check_each_side_ran_its_own(const PythonHost& host, const LoadedCode& loaded, const Changes& changes,
                                 const SandboxCode& code) {
  const std::set<std::string> own = files_in_trees(host, loaded);
  for (const std::string& changed : changes.files()) {
    if (own.contains(changed) || !changed.ends_with(".py") || !may_be_run(changed) ||
        code.accepts_unchecked(changed, ""))
      continue;
    for (const auto& [file, facts] : loaded.files) {
      const std::string tail = "/" + path_of_module(facts.module, file).string();
      if (facts.module.empty() || !("/" + changed).ends_with(tail) ||
          (!facts.is_installed && path_in_either(host, file)))
        continue;
      // In a package, it is a vendored copy under another name.
      std::error_code error;
      const std::string root = changed.substr(0, changed.size() + 1 - tail.size());
      if (!root.empty() && fs::exists(host.checkout / root / "__init__.py", error)) continue;
      throw InputError(
          fmt::format("{}: it has changed, but both sides import {} from {}, which is in neither tree. "
                      "Install the project as editable "
                      "from the head, or put its folder on PYTHONPATH",
                      changed, facts.module, file));
    }
  }
}

void tally_changes(const Changes& changes, const std::set<size_t>& reached,
                   const std::set<std::string>& loaded, const SandboxCode& code, Result& result) {
  struct Lines {
    ChangedFunction function;
    std::map<int, bool> ran{};
    bool is_at_import = true;
  };
  std::map<std::pair<std::string, std::string>, Lines> functions;
  for (size_t number = 0; number < changes.statements.size(); ++number) {
    const Statement& each = changes.statements[number];
    const bool ran = each.kind == Kind::AtImport ? loaded.contains(each.file) : reached.contains(number);
    const bool is_sandbox_code = code.has(each.shown.file);
    // Nothing is left to search of a function that is gone, and that no run would have called.
    if (each.kind == Kind::Context || (each.kind == Kind::OfRemovedFunction && !ran) ||
        (!is_sandbox_code && !loaded.contains(each.shown.file)))
      continue;
    // A value is listed where it stands, and has run if any statement that reads it has.
    const bool is_value =
        each.shown.file != each.file || !("." + each.function).ends_with("." + each.shown.function);
    const std::string& name = is_value ? each.shown.function : each.function;
    const ChangedFunction function{
        each.shown.file,
        name,
        is_value ? each.shown.line : each.function_line,
        false,
        {},
        {},
        is_sandbox_code,
        code.accepts_unchecked(each.shown.file, name) || code.accepts_unchecked(each.file, each.function)};
    Lines& lines = functions.try_emplace({function.file, name}, Lines{function}).first->second;
    lines.ran[each.shown.line] |= ran;
    lines.is_at_import &= each.kind == Kind::AtImport;
  }

  // Importing a file runs its imports, which says nothing of a function that has changed beside them.
  const auto must_run = [](const Lines& lines) {
    return lines.function.is_sandbox_code && !lines.function.is_unchecked;
  };
  const bool has_function = std::ranges::any_of(
      functions, [&](const auto& each) { return must_run(each.second) && !each.second.is_at_import; });
  std::vector<const ChangedFunction*> unreached;
  bool any_ran = false;
  for (auto& [name, lines] : functions) {
    ChangedFunction& function = lines.function;
    for (const auto& [line, ran] : lines.ran) {
      function.lines.push_back(line);
      if (!ran) function.lines_not_run.push_back(line);
    }
    function.reached = function.lines_not_run.size() < function.lines.size();
    if (has_function && lines.is_at_import && function.reached) continue;
    result.changed_functions.push_back(function);
    if (!must_run(lines)) continue;
    any_ran |= function.reached;
    if (!function.reached) unreached.push_back(&function);
  }
  if (!any_ran && !unreached.empty()) result.doubt = what_to_do(unreached, loaded);
}

}  // namespace sandglass
