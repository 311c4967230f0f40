#pragma once

#include <optional>
#include <string_view>

#include "model/basics/time.hpp"

namespace sandglass {

struct Stamp {
  Duration time;  ///< since 1970; or since midnight, if it has no date
  size_t position;
};

/// The first time in the text, such as "2026-07-15 09:30:02,417", "2026-07-15T09:30:02+08:00" or "09:30:02".
std::optional<Stamp> find_stamp(std::string_view text);

/// Whether a stamp's time has no date.
constexpr bool is_time_of_day(Duration time) {
  return abs(time) < 48h;
}

}  // namespace sandglass
