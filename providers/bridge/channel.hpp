#pragma once

#include <cstdint>
#include <string_view>

namespace sandglass::bridge {

/// Values that the guest reads too often to ask for. They describe the running task's gateway.
struct SharedState {
  int64_t now;
  int64_t clock_offset;
  int64_t points_left;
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
