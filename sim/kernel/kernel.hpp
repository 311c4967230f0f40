#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "model/runtime.hpp"

namespace sandglass {

class Context;

/// A group of tasks that pause and die together.
using ProcessId = Id<struct ProcessTag>;

/// Virtual time and the tasks that run in it. Tasks due at the same time run in the order they
/// became due. One kernel serves many runs, and keeps its fibers between them.
///
/// A task must not block inside a `catch` block: the C++ runtime keeps caught exceptions by thread.
class Kernel {
 public:
  /// The process of the first task. It never dies or pauses.
  static constexpr ProcessId world{0};
  /// A run fails as spinning when this many steps take less than a simulated minute, or are one task's work.
  static constexpr uint64_t spin_steps = 1'000'000;
  static constexpr uint64_t step_budget = 100'000'000;

  Kernel();
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  /// Runs from time zero until `main` returns, then unwinds the tasks that are left. Rethrows what a
  /// task threw. Throws RunFailure if the run spins, or if every task is waiting for another.
  void run(std::function<void()> main);

  Time now() const { return now_; }
  uint64_t steps() const { return steps_; }
  TaskId current_task() const { return current_id_; }
  ProcessId current_process() const;
  TaskContext& context() { return *current_context_; }
  TaskContext& context_of(TaskId task);

  ProcessId new_process();
  TaskId spawn(ProcessId process, std::function<void()> body, Duration delay = 0s);
  void move_to(ProcessId process);
  /// Its tasks are unwound, and run no more of their own code.
  void kill(ProcessId process);
  void pause(ProcessId process, Duration duration);

  void sleep(Duration duration);
  /// A sleep for a message on its way. It ends on time even if the process dies or pauses.
  void travel(Duration duration);
  bool park(const Wait& wait);
  void unpark(TaskId task);
  /// Steps that wait for nothing. They may take time all the same, if the task is preempted.
  void work(uint64_t steps, Duration takes);

  struct Blocked {
    TaskId task;
    ProcessId process;
    Wait wait;
    Time since;
  };
  /// The tasks that wait, with no timeout, for another task.
  std::vector<Blocked> blocked() const;
  /// The tasks outside the world's process that are to go on before that time, and when.
  std::vector<std::pair<TaskId, Time>> due_before(Time limit) const;

 private:
  struct Task;

  struct Process {
    bool dead = false;
    Time paused_until{};
  };

  struct Due {
    Time at;
    uint64_t ticket;
    Task* task;
  };

  Task& take_task();
  void serve(Task& task);
  void schedule(Task& task, Time at);
  Task* pop_due();
  void yield(Task& task);
  void resume(Context& from, Task* next);
  void advance(Duration duration, bool in_flight);
  void unwind_if_dead() const;
  void count_steps(uint64_t count);
  void check_budget();

  Time now_{};
  uint64_t steps_ = 0;
  uint64_t next_budget_check_ = 0;
  Time last_budget_check_{};
  uint64_t last_ticket_ = 0;
  bool stopping_ = false;
  std::exception_ptr error_;

  Task* current_ = nullptr;
  TaskId current_id_;
  TaskContext* current_context_ = nullptr;
  std::unique_ptr<Context> home_;
  std::vector<Due> queue_;
  std::vector<Process> processes_;
  std::vector<Task*> tasks_;  ///< by id; null once ended
  std::vector<std::unique_ptr<Task>> pool_;
  std::vector<Task*> idle_;
};

}  // namespace sandglass
