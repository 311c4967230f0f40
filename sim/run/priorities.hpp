#pragma once

#include <map>

#include "model/trace/trace.hpp"
#include "sim/kernel/kernel.hpp"
#include "sim/run_options.hpp"

namespace sandglass {

/// The scheduler of probabilistic concurrency testing (PCT). Calls take time here, so another task counts as
/// ready if it is due within the longest stall.
class PriorityScheduler {
 public:
  PriorityScheduler(Kernel& kernel, Trace& trace, Priorities& priorities)
      : kernel_(kernel), trace_(trace), priorities_(priorities) {}

  /// At the point that has just been recorded, lets every ready task of a higher priority go first.
  void give_way();

 private:
  uint64_t owner_of(TaskId task);
  int64_t priority_of(TaskId task);

  Kernel& kernel_;
  Trace& trace_;
  Priorities& priorities_;
  std::map<uint64_t, int64_t> lowered_;
};

}  // namespace sandglass
