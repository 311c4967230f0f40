#pragma once

#include <optional>

#include "model/trace/trace.hpp"

namespace sandglass {

/// One occurrence of a trigger event.
struct Occurrence {
  TriggerEvent moment;
  GatewayId gateway;
  ThreadId thread;
  std::string_view service{};
  std::string_view name{};  ///< of the operation or function
};

/// Tells which of a trace's events are trigger events. It must be shown every event, in order.
class TriggerReader {
 public:
  explicit TriggerReader(const Trace& trace) : trace_(trace) {}

  std::optional<Occurrence> read(const Event& event);
  /// The conversation whose sandbox has that id or name, or else the caller's.
  ThreadId thread_of(std::string_view sandbox, CallerId caller) const;

 private:
  const Trace& trace_;
  std::vector<event::Created> incarnations_;
  std::vector<ThreadId> caller_threads_;
};

}  // namespace sandglass
