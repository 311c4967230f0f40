#pragma once

#include <optional>

#include "model/trace.hpp"

namespace sandglass {

/// One coming of a moment.
struct Occasion {
  Moment moment;
  GatewayId gateway;
  ThreadId thread;
  std::string_view service{};
  std::string_view name{};  ///< of the operation or function
};

/// Tells which events are moments that a step can wait for. It must be shown every event, in order.
class MomentReader {
 public:
  explicit MomentReader(const Trace& trace) : trace_(trace) {}

  std::optional<Occasion> read(const Event& event);
  /// The thread whose sandbox has that key or name, or else the caller's.
  ThreadId thread_of(std::string_view key_or_name, CallerId caller) const;

 private:
  const Trace& trace_;
  std::vector<event::Created> incarnations_;
  std::vector<ThreadId> caller_threads_;
};

}  // namespace sandglass
