#include "logs/pattern.hpp"

#include <algorithm>

namespace sandglass {
namespace {

std::string_view take_word(std::string_view& text, char before_literal) {
  size_t size = std::min(text.find_first_of(" \t,;\"'`()"), text.size());
  size = std::min(size, text.substr(0, size).find(before_literal));
  // A remark in another script may follow with no space.
  const auto* remark =
      std::find_if(text.begin(), text.begin() + size, [](char byte) { return (byte & 0x80) != 0; });
  std::string_view word =
      text.substr(0, remark == text.begin() ? size : static_cast<size_t>(remark - text.begin()));
  while (word.ends_with(':') || word.ends_with('.')) word.remove_suffix(1);
  text.remove_prefix(word.size());
  return word;
}

}  // namespace

std::optional<Captures> match_pattern(std::string_view pattern, std::string_view text) {
  Captures captures;
  for (bool skips = true; !pattern.empty();) {
    const std::string_view literal = pattern.substr(0, pattern.find('{'));
    const size_t found = skips ? text.find(literal) : text.starts_with(literal) ? 0 : std::string_view::npos;
    if (found == std::string_view::npos) return std::nullopt;
    text.remove_prefix(found + literal.size());
    pattern.remove_prefix(literal.size());
    if (pattern.empty()) break;
    const std::string_view name = pattern.substr(1, pattern.find('}') - 1);
    pattern.remove_prefix(name.size() + 2);
    skips = name.empty();
    if (!skips && (captures[name] = take_word(text, pattern.empty() ? ' ' : pattern[0])).empty())
      return std::nullopt;
  }
  return captures;
}

std::string_view capture(std::string_view pattern, std::string_view text) {
  const auto captures = match_pattern(pattern, text);
  return captures ? captures->begin()->second : std::string_view{};
}

}  // namespace sandglass
