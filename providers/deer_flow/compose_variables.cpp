#include "providers/deer_flow/compose_variables.hpp"

#include <fmt/core.h>

#include <sstream>

#include "model/basics/names.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass::deer_flow {
namespace {

constexpr size_t deepest_expansion = 20;
constexpr size_t longest_expansion = size_t{1} << 20U;

struct Expansion {
  std::string_view name{};
  std::string_view modifier{};  ///< "-", "+" or "?", perhaps after a colon
  std::string word{};

  std::string value(const Variables& variables) const {
    const auto found = variables.find(name);
    const bool is_set = found != variables.end() && (!found->second.empty() || !modifier.starts_with(':'));
    if (modifier.ends_with('+')) return is_set ? word : "";
    if (is_set) return found->second;
    // Compose would not start without it, so it has a value that we were not given.
    return modifier.ends_with('?') ? "?" : word;
  }
};

std::string_view take(std::string_view& text, size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view take_name(std::string_view& text) {
  const auto* end =
      std::ranges::find_if(text, [](unsigned char each) { return std::isalnum(each) == 0 && each != '_'; });
  return take(text, static_cast<size_t>(end - text.begin()));
}

}  // namespace

Variables read_environment_file(const std::string& file, const Variables& given) {
  Variables variables;
  Variables known = given;
  std::string whole = read_text_file(file);
  std::ranges::replace(whole, '\r', '\n');
  std::istringstream lines{whole};
  for (std::string text; std::getline(lines, text);) {
    std::string_view line = trim(text);
    if (line.starts_with("export ")) line.remove_prefix(line.find(' '));
    const size_t equals = line.find('=');
    if (line.starts_with('#') || equals == std::string_view::npos) continue;
    const std::string_view value = trim(line.substr(equals + 1));
    const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
    const std::string_view text_of_value =
        is_quoted ? value.substr(1, value.find(value[0], 1) - 1) : trim(value.substr(0, value.find(" #")));
    const std::string name{trim(line.substr(0, equals))};
    known[name] = variables[name] =
        value.starts_with('\'') ? std::string{text_of_value}
                                : interpolated(text_of_value, known, fmt::format("{}: {:.80}", file, name));
  }
  return variables;
}

std::string interpolated(std::string_view text, const Variables& variables, const std::string& place) {
  const auto fail = [&](std::string_view cause) { throw InputError(fmt::format("{}: {}", place, cause)); };
  std::vector<Expansion> open(1);
  while (!text.empty()) {
    const char letter = take(text, 1).front();
    if (letter == '}' && open.size() > 1) {
      const std::string value = open.back().value(variables);
      open.pop_back();
      open.back().word += value;
    } else if (letter != '$') {
      open.back().word += letter;
    } else if (text.starts_with('$')) {
      open.back().word += take(text, 1);
    } else if (text.starts_with('{')) {
      take(text, 1);
      const std::string_view name = take_name(text);
      open.push_back({name, take(text, text.starts_with('}') ? 0 : text.starts_with(':') ? 2 : 1)});
    } else {
      const std::string_view name = take_name(text);
      open.back().word += name.empty() ? "$" : Expansion{name}.value(variables);
    }
    if (open.size() > deepest_expansion + 1) fail("its variables are nested over 20 deep");
    if (open.back().word.size() > longest_expansion) fail("it expands to over 1 MiB");
  }
  if (open.size() > 1) fail("a ${ is not closed");
  return open.front().word;
}

}  // namespace sandglass::deer_flow
