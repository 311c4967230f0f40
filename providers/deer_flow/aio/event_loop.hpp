#pragma once

#include "model/sync.hpp"

namespace sandglass::aio {

/// A gateway's event loop. Code takes no time, so it holds others up only while it makes a blocking call.
class EventLoop {
 public:
  /// A coroutine goes on only once the loop is free.
  void wait_for_turn(Runtime& runtime) {
    while (is_blocked_) waiting_.wait(runtime, {});
  }

  /// Hands a coroutine to the loop, and its result back. Neither takes time, but all that is due now goes
  /// first.
  template <class Work>
  auto run(Runtime& runtime, bool is_coroutine, Work work) {
    if (!is_coroutine) return work();
    runtime.sleep(0s, true);
    wait_for_turn(runtime);
    auto result = work();
    runtime.sleep(0s, true);
    return result;
  }

  template <class Work>
  void block_with(Runtime& runtime, Work work) {
    wait_for_turn(runtime);
    is_blocked_ = true;
    work();
    is_blocked_ = false;
    waiting_.wake_all(runtime);
  }

 private:
  bool is_blocked_ = false;
  WaitQueue waiting_;
};

}  // namespace sandglass::aio
