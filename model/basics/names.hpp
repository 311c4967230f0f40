#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/basics/errors.hpp"

namespace sandglass {

using Names = std::vector<std::string_view>;

/// The known name that `name` is most likely a misspelling of.
std::optional<std::string_view> nearest_name(std::string_view name, const Names& known);

/// "unknown fault 'x'; did you mean 'y'?", or the whole list when nothing is near.
std::string unknown_name(std::string_view what, std::string_view name, const Names& known);

template <class Table>
Names names_of(const Table& table) {
  Names names;
  for (const auto& row : table) names.push_back(row.name);
  return names;
}

/// The row of `table` called `name`. Throws InputError with a suggestion when there is none.
template <class Table>
const auto& find_named(const Table& table, std::string_view what, std::string_view name) {
  for (const auto& row : table) {
    if (row.name == name) return row;
  }
  throw InputError(unknown_name(what, name, names_of(table)));
}

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) text += separator;
    text += part;
    first = false;
  }
  return text;
}

/// The words of `text`, which has one space between them.
Names split_words(std::string_view text);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// "1 run", "2 runs".
std::string count_of(long long count, std::string_view noun);

/// The first line of an error with its ids and numbers masked, so that like errors are counted together.
std::string masked(std::string_view error);

}  // namespace sandglass
