#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sandglass::bridge {

/// Messages to this task go to the guest's dispatcher.
inline constexpr int32_t to_dispatcher = -1;

/// What the guest reads or changes too often to send a message for. It describes the running task.
struct SharedState {
  int64_t now;
  int64_t clock_offset;
  int64_t points_left;
  int64_t caller;
  int64_t next_point;
  /// The tasks that it has woken since its last message.
  int64_t woken_count = 0;
  std::array<int64_t, 8> woken{};
};

/// The way from the engine to the Python interpreter that hosts it.
class Channel {
 public:
  /// Suspends the engine, hands `message` to Python, and returns Python's next message.
  /// The view is valid until the next exchange.
  virtual std::string_view exchange(std::string_view message) = 0;

  SharedState shared{};

 protected:
  ~Channel() = default;
};

}  // namespace sandglass::bridge
