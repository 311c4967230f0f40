#pragma once

#include "model/basics/ids.hpp"
#include "model/basics/time.hpp"
#include "model/trace/status.hpp"

namespace sandglass {

/// A moment that is no event, but that a live replay must keep in its place among them.
struct Beat {
  enum class Kind : uint8_t {
    // Of a call on a service.
    Sent,
    Lands,
    LandsLate,
    Answered,
    // Of a caller.
    JoinsParent,     ///< `number` is that caller
    UsesOwnCallers,  ///< it goes through the application's own code
    CallsTool,
    RunsCommand,  ///< for `span`
    Ends,
    IsCancelled,
    // Of the sandbox whose incarnation is `number`.
    IsReady,
    IsChecked,  ///< by its health check, with that `status`
    Exits,
    IsRemoved,
    InjectsFault,  ///< `number` is its step
  };

  Kind kind;
  int number = 0;
  Duration span{};
  Service service{};
  Status status{};
  TextId operation{};
  TextId subject{};
  Time at{};
  bool is_foreseen = false;  ///< it was recorded ahead of its time, and comes before all else then
  EventId next_event{};
  GatewayId gateway{};
  CallerId caller{};
};

}  // namespace sandglass
