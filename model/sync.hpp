#pragma once

#include <vector>

#include "model/runtime.hpp"

// Locks and events for native providers. The guest's `threading` makes the same calls on the runtime.
namespace sandglass {

/// The tasks parked on one object.
class WaitQueue {
 public:
  bool wait(Runtime& runtime, const Wait& wait) {
    const TaskId task = runtime.current_task();
    tasks_.push_back(task);
    const bool woken = runtime.park(wait);
    if (!woken) std::erase(tasks_, task);
    return woken;
  }

  void wake_all(Runtime& runtime) {
    for (const TaskId task : tasks_) runtime.unpark(task);
    tasks_.clear();
  }

 private:
  std::vector<TaskId> tasks_;
};

/// Like Python's lock, it is not fair, and any task may release it.
class Mutex {
 public:
  void lock(Runtime& runtime) {
    runtime.checkpoint();
    while (holder_) waiters_.wait(runtime, {.holder = holder_, .what = "a lock"});
    holder_ = runtime.current_task();
  }

  void unlock(Runtime& runtime) {
    holder_ = {};
    waiters_.wake_all(runtime);
  }

 private:
  TaskId holder_;
  WaitQueue waiters_;
};

/// A flag that tasks can wait for.
class Signal {
 public:
  bool is_set() const { return set_; }

  void set(Runtime& runtime) {
    set_ = true;
    waiters_.wake_all(runtime);
  }

  bool wait(Runtime& runtime, const Wait& wait) { return set_ || waiters_.wait(runtime, wait); }

 private:
  bool set_ = false;
  WaitQueue waiters_;
};

}  // namespace sandglass
