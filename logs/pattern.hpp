#pragma once

#include <map>
#include <optional>
#include <string_view>

// Patterns for log messages. A pattern may begin anywhere in a line; "{name}" takes a word, and "{}" skips
// ahead.
namespace sandglass {

using Captures = std::map<std::string_view, std::string_view>;

std::optional<Captures> match_pattern(std::string_view pattern, std::string_view text);
/// The word that a pattern with one name takes, or nothing.
std::string_view capture(std::string_view pattern, std::string_view text);

}  // namespace sandglass
