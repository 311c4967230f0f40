#pragma once

#include "sim/run/gateways.hpp"

// Whom a server's task works for, as one number that the guest can carry from thread to thread: a caller's
// own; -1 for nobody; and below that, a gateway's work for no caller.
namespace sandglass {

inline int32_t origin_of(const TaskContext& task) {
  return task.caller ? task.caller.value() : -2 - task.gateway.value();
}

inline void act_for(int64_t origin, const RunContext& run, TaskContext& task) {
  task.caller = origin < 0 ? CallerId{} : CallerId{static_cast<size_t>(origin)};
  task.gateway = task.caller   ? run.planned_requests[task.caller.index()].life->gateway
                 : origin < -1 ? GatewayId{static_cast<size_t>(-2 - origin)}
                               : GatewayId{};
}

}  // namespace sandglass
