#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "model/basics/ids.hpp"
#include "model/basics/time.hpp"
#include "model/trace/trace.hpp"

namespace sandglass {

/// How long work takes to pass from an event loop to an executor's thread, and its result to pass back.
inline constexpr Duration executor_hop = 50us;

/// What a parked task is waiting for.
struct Wait {
  Duration timeout = forever;
  bool exact = false;          ///< the timeout is not subject to timer lateness
  TaskId holder = {};          ///< the task that must act first, if that is known
  std::string_view what = {};  ///< such as "a lock"; must be a literal
  /// If the gateway dies, return as if woken. For a task that then just ends, this is far cheaper than
  /// unwinding.
  bool wakes_at_death = false;
};

/// Tells the stack of a task whose code is not C++.
class StackSource {
 public:
  virtual void capture(TaskId task, std::vector<StackFrame>& frames) = 0;

 protected:
  ~StackSource() = default;
};

/// What the running task carries with it.
struct TaskContext {
  GatewayId gateway;
  CallerId caller;
  std::vector<StackFrame> frames;
  StackSource* stack_source = nullptr;
  /// While it runs code on its gateway's event loop: since when nothing else has had a turn there.
  std::optional<Time> holds_loop_since{};
  IncarnationId reached{};  ///< by its last request
};

/// Threads and clocks as a provider sees them. Each call acts for the running task and its gateway.
/// A blocking call on a crashed gateway never returns: the task is unwound, and its destructors
/// must then have no effect on the world.
class Runtime {
 public:
  virtual Time now() const = 0;
  /// How far the gateway's wall clock has jumped from `now`.
  virtual Duration clock_offset() const = 0;
  Time wall_clock() const { return now() + clock_offset(); }

  virtual TaskId current_task() const = 0;
  virtual TaskContext& context() = 0;

  /// Starts a task on this gateway. With a caller, it works for that caller and inherits the stack.
  virtual TaskId spawn(std::function<void()> body, CallerId caller) = 0;
  virtual void sleep(Duration duration, bool exact) = 0;
  /// Blocks until `unpark` (true) or the timeout (false).
  virtual bool park(const Wait& wait) = 0;
  virtual void unpark(TaskId task) = 0;

  /// Lock operations left before the gateway's next preemption.
  virtual int64_t& points_left() = 0;
  virtual void preempt() = 0;
  /// A scheduling point, passed before each lock operation.
  void checkpoint() {
    if (--points_left() <= 0) preempt();
  }

  /// Whether some step waits for a function to be entered. Only then need a provider call `entered`.
  bool watches_functions = false;
  virtual void entered(std::string_view function) = 0;

  /// A value that no other call in this run returns, for ids.
  virtual uint64_t unique_bits() = 0;

  /// Whether this run keeps log lines.
  virtual bool detailed() const = 0;
  virtual void log(std::string_view level, std::string_view message) = 0;
  virtual void thread_died(std::string_view name, std::string_view error) = 0;

  // How an `AgentRuntime` reports its calls on the provider. Those that one of them makes in turn are
  // ignored.
  virtual void method_began(Method method) = 0;
  /// `text` is the error's message; or else the id or output that the method returned.
  virtual void method_ended(Method method, std::string_view error_type, std::string_view text) = 0;
  virtual void got(bool found) = 0;

 protected:
  ~Runtime() = default;
};

/// Names the enclosing scope of a native provider on the task's stack.
class Frame {
 public:
  Frame(Runtime& runtime, std::string_view function) : frames_(runtime.context().frames) {
    frames_.push_back({function});
    if (runtime.watches_functions) runtime.entered(function);
  }
  ~Frame() { frames_.pop_back(); }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

 private:
  std::vector<StackFrame>& frames_;
};

}  // namespace sandglass
