#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "model/provider.hpp"
#include "providers/deer_flow/aio/event_loop.hpp"

namespace sandglass::aio {

inline Failure cancelled() {
  return {"CancelledError", ""};
}

/// Runs the blocking steps of an acquire: in place, or as a coroutine does with `asyncio.to_thread`.
/// Cancelling a coroutine does not stop a step that has begun, so a step must own all that it uses.
class Offloader {
 public:
  Offloader(Runtime& runtime, EventLoop& loop, AcquireMode mode)
      : runtime_(runtime),
        loop_(loop),
        async_(mode.async),
        cancel_at_(runtime.now() + mode.cancel_after + timer_delay) {
    cancellable_ = async_ && mode.cancel_after < forever;
  }

  bool async() const { return async_; }

  /// Gives nothing if the coroutine is cancelled first; `if_abandoned` then follows the step.
  template <class Work, class Cleanup = void (*)()>
  auto run(
      Work work, Duration hop = executor_hop, Cleanup if_abandoned = [] {})
      -> std::optional<decltype(work())> {
    if (!async_) return work();
    const auto hop_and_work = [&runtime = runtime_, work, hop] {
      if (hop > 0s) runtime.sleep(hop, true);
      auto result = work();
      if (hop > 0s) runtime.sleep(hop, true);
      return result;
    };
    if (!cancellable_) {
      // The step is a task of its own, so it starts after all that is due now. A pause makes such ties.
      if (hop == 0s) runtime_.sleep(0s, true);
      auto result = hop_and_work();
      loop_.wait_for_turn(runtime_);
      return result;
    }

    struct Shared {
      std::optional<decltype(work())> result;
      Signal done;
      bool abandoned = false;
    };
    const auto shared = std::make_shared<Shared>();
    const auto body = [&runtime = runtime_, hop_and_work, if_abandoned, shared] {
      shared->result = hop_and_work();
      shared->done.set(runtime);
      if (shared->abandoned) if_abandoned();
    };
    runtime_.spawn(body, runtime_.context().caller);
    shared->done.wait(runtime_,
                      {.timeout = std::max(cancel_at_ - runtime_.now(), Duration{0}), .exact = true});
    loop_.wait_for_turn(runtime_);
    if (!take_cancellation()) return shared->result;
    shared->abandoned = true;
    if (shared->done.is_set()) if_abandoned();
    return std::nullopt;
  }

  /// Steps that make no call to the world. Returns false if the coroutine is cancelled.
  bool pass(int steps) {
    for (; steps > 0; --steps) {
      if (!run([] { return true; })) return false;
    }
    return true;
  }

  /// `asyncio.sleep`. Returns false if the coroutine is cancelled.
  bool sleep(Duration duration) {
    duration += timer_delay;
    runtime_.sleep(cancellable_ ? std::clamp(cancel_at_ - runtime_.now(), Duration{0}, duration) : duration,
                   true);
    loop_.wait_for_turn(runtime_);
    return !take_cancellation();
  }

 private:
  /// The guest's event loop fires each timer this late, so that a deadline is then surely past.
  static constexpr Duration timer_delay = 1us;

  /// A coroutine is cancelled once. After a pause of the process, that wins over a step that has ended too.
  bool take_cancellation() { return runtime_.now() >= cancel_at_ && std::exchange(cancellable_, false); }

  Runtime& runtime_;
  EventLoop& loop_;
  bool async_;
  Time cancel_at_;
  bool cancellable_;
};

}  // namespace sandglass::aio
