#include "model/basics/names.hpp"

#include <fmt/core.h>

#include <cctype>
#include <numeric>

namespace sandglass {
namespace {

constexpr size_t longest_quoted_name = 80;

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replace = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replace, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest_name(std::string_view name, const Names& known) {
  const std::string lower = to_lower(name.substr(0, longest_quoted_name));
  std::optional<std::string_view> nearest;
  size_t best = std::max<size_t>(2, lower.size() / 3) + 1;
  for (const std::string_view candidate : known) {
    // Swapped letters are one slip, not two.
    const bool swapped = std::ranges::is_permutation(lower, candidate);
    const size_t distance = std::min(edit_distance(lower, candidate), swapped ? size_t{1} : SIZE_MAX);
    if (distance < best) {
      best = distance;
      nearest = candidate;
    }
  }
  if (nearest || lower.size() < 4) return nearest;
  const auto longer =
      std::ranges::find_if(known, [&](auto candidate) { return candidate.find(lower) != std::string::npos; });
  return longer == known.end() ? std::nullopt : std::optional{*longer};
}

std::string unknown_name(std::string_view what, std::string_view name, const Names& known) {
  const std::string start = fmt::format("unknown {} '{}'", what, name.substr(0, longest_quoted_name));
  if (const auto nearest = nearest_name(name, known)) {
    return fmt::format("{}; did you mean '{}'?", start, *nearest);
  }
  return fmt::format("{}; choose from: {}", start, join(known, ", "));
}

Names split_words(std::string_view text) {
  Names words;
  for (size_t start = 0; start < text.size(); start += words.back().size() + 1) {
    words.push_back(text.substr(start, text.find(' ', start) - start));
  }
  return words;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string count_of(long long count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string masked(std::string_view error) {
  constexpr size_t longest = 160;
  constexpr size_t shortest_id = 4;
  error = error.substr(0, std::min(error.find('\n'), longest));
  std::string text;
  for (size_t start = 0; start < error.size();) {
    size_t end = start;
    while (end < error.size() && std::isalnum(static_cast<unsigned char>(error[end])) != 0) ++end;
    const std::string_view word = error.substr(start, std::max<size_t>(end - start, 1));
    const bool is_id = word.size() >= shortest_id && word.find_first_of("0123456789") != std::string::npos;
    text += is_id ? "#" : word;
    start += word.size();
  }
  return text;
}

}  // namespace sandglass
