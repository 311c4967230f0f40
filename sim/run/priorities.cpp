#include "sim/run/priorities.hpp"

#include <algorithm>

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"
#include "model/catalog/fault.hpp"
#include "sim/run/triggers.hpp"

namespace sandglass {

// A caller's work goes from thread to thread, and keeps its priority.
uint64_t PriorityScheduler::owner_of(TaskId task) {
  const CallerId caller = kernel_.context_of(task).caller;
  return caller ? 2 * caller.index() : 2 * task.index() + 1;
}

int64_t PriorityScheduler::priority_of(TaskId task) {
  const uint64_t owner = owner_of(task);
  const auto lowered = lowered_.find(owner);
  return lowered != lowered_.end() ? lowered->second
                                   : static_cast<int64_t>(mix(priorities_.seed, owner) >> 1U);
}

void PriorityScheduler::give_way() {
  constexpr size_t most_waits = 12;
  const TaskId self = kernel_.current_task();
  const size_t point = trace_.points.size() - 1;
  const Time began = kernel_.now();
  const Time deadline = began + longest_stall;
  if (priorities_.suspensions.size() >= most_waits || kernel_.due_before(deadline).empty()) return;
  if (contains(priorities_.change_points, ++priorities_.contended_points))
    lowered_[owner_of(self)] = -priorities_.contended_points;

  while (true) {
    Time last = kernel_.now();
    for (const auto& [task, at] : kernel_.due_before(deadline)) {
      if (priority_of(task) > priority_of(self)) last = std::max(last, at + 1us);
    }
    if (last == kernel_.now()) break;
    kernel_.sleep(last - kernel_.now());
  }
  if (kernel_.now() == began) return;
  Step& suspension =
      priorities_.suspensions.emplace_back(step_at_point(trace_.points, point, trace_.gateways));
  suspension.action = Action::Suspend;
  suspension.lasts = std::min<Duration>(kernel_.now() - began, longest_stall);
  suspension.within = 1s;
}

}  // namespace sandglass
