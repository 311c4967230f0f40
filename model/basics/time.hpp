#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sandglass {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;

/// Simulated time starts at zero and moves only when the kernel moves it.
struct VirtualClock {
  using duration = Duration;
};
using Time = std::chrono::time_point<VirtualClock, Duration>;

/// Longer than any run, yet small enough to add to a time without overflow.
inline constexpr Duration forever = std::chrono::hours{24 * 365 * 1000};

/// What a wall clock reads at time zero: 2026-01-01 00:00:00 UTC.
inline constexpr Duration first_instant = std::chrono::seconds{1'767'225'600};

constexpr double to_seconds(Duration duration) {
  return static_cast<double>(duration.count()) / 1e6;
}

/// Rounds to the microsecond and saturates at `forever`.
Duration from_seconds(double seconds);

/// Reads "250ms", "1.5s", "2m", "1h30m" or "-10s". A bare number is seconds.
std::optional<Duration> parse_duration(std::string_view text);

/// The shortest exact spelling that `parse_duration` reads back.
std::string format_duration(Duration duration);

/// Minutes and seconds for a timeline, such as "1:02.5".
std::string format_clock(Time time);

}  // namespace sandglass
