#include "model/basics/time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace sandglass {
namespace {

std::optional<double> unit_in_seconds(std::string_view unit) {
  if (unit == "us") return 1e-6;
  if (unit == "ms") return 1e-3;
  if (unit == "s") return 1;
  if (unit == "m" || unit == "min") return 60;
  if (unit == "h") return 3600;
  return std::nullopt;
}

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
}

}  // namespace

Duration from_seconds(double seconds) {
  const double limit = to_seconds(forever);
  return Duration{std::llround(std::clamp(seconds, -limit, limit) * 1e6)};
}

std::optional<Duration> parse_duration(std::string_view text) {
  skip_spaces(text);
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  double seconds = 0;
  for (bool first = true; !text.empty(); first = false) {
    double amount = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), amount, std::chars_format::fixed);
    if (error != std::errc{} || !std::isfinite(amount) || amount < 0) return std::nullopt;
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    skip_spaces(text);
    std::string unit;
    for (; !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0; text.remove_prefix(1)) {
      unit += static_cast<char>(std::tolower(static_cast<unsigned char>(text[0])));
    }
    skip_spaces(text);
    const auto scale = unit_in_seconds(unit.empty() && first && text.empty() ? "s" : unit);
    if (!scale) return std::nullopt;
    seconds += amount * *scale;
  }
  return from_seconds(negative ? -seconds : seconds);
}

std::string format_duration(Duration duration) {
  if (duration < 0s) return "-" + format_duration(-duration);
  if (duration >= 2min && duration % 1min == 0s) return fmt::format("{}m", duration / 1min);
  if (duration % 1s == 0s) return fmt::format("{}s", duration / 1s);
  std::string text = fmt::format("{}.{:06}", duration / 1s, (duration % 1s).count());
  text.erase(text.find_last_not_of('0') + 1);
  return text + "s";
}

std::string format_clock(Time time) {
  const auto tenths = time.time_since_epoch() / 100ms;
  return fmt::format("{}:{:02}.{}", tenths / 600, tenths / 10 % 60, tenths % 10);
}

}  // namespace sandglass
