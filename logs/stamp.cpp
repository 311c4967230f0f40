#include "logs/stamp.hpp"

#include <algorithm>
#include <cctype>

namespace sandglass {
namespace {

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

/// In `shape`, "0" stands for a digit and "?" for anything else.
bool has_shape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char letter) {
           return wanted == '0' ? is_digit(letter) : wanted == '?' ? !is_digit(letter) : letter == wanted;
         });
}

int two_digits(std::string_view text, size_t at) {
  return (text[at] - '0') * 10 + (text[at + 1] - '0');
}

}  // namespace

std::optional<Stamp> find_stamp(std::string_view text) {
  constexpr std::string_view date_shape = "0000?00?00?";
  constexpr std::string_view time_shape = "00:00:00";
  size_t start = 0;
  while (start < text.size() && !has_shape(text.substr(start), time_shape)) ++start;
  if (start == text.size()) return std::nullopt;
  std::string_view rest = text.substr(start);
  Stamp stamp{two_digits(rest, 0) * 1h + two_digits(rest, 3) * 1min + two_digits(rest, 6) * 1s, start};
  rest.remove_prefix(time_shape.size());
  if (has_shape(rest, ".0") || has_shape(rest, ",0")) {
    rest.remove_prefix(1);
    for (Duration unit = 100ms; has_shape(rest, "0"); unit /= 10, rest.remove_prefix(1))
      stamp.time += (rest[0] - '0') * unit;
  }
  if (has_shape(rest, "+00:00") || has_shape(rest, "-00:00"))
    stamp.time -= (rest[0] == '+' ? 1 : -1) * (two_digits(rest, 1) * 1h + two_digits(rest, 4) * 1min);
  if (start < date_shape.size() || !has_shape(text.substr(start - date_shape.size()), date_shape))
    return stamp;
  stamp.position -= date_shape.size();
  const std::string_view date = text.substr(stamp.position);
  const std::chrono::year_month_day day = std::chrono::year{two_digits(date, 0) * 100 + two_digits(date, 2)} /
                                          two_digits(date, 5) / two_digits(date, 8);
  if (!day.ok()) return std::nullopt;
  stamp.time += std::chrono::sys_days{day}.time_since_epoch();
  return stamp;
}

}  // namespace sandglass
