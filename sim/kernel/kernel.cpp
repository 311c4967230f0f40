#include "sim/kernel/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/basics/errors.hpp"
#include "sim/kernel/context.hpp"

namespace sandglass {
namespace {

// Lua's parser recurses on the stack. Pages that are never touched cost nothing.
constexpr size_t stack_size = size_t{1} << 20;

/// Ends a task whose process has died. It is no std::exception, so that nothing else catches it.
struct Unwind {};

constexpr auto later = [](const auto& left, const auto& right) {
  return left.at != right.at ? left.at > right.at : left.ticket > right.ticket;
};

}  // namespace

struct Kernel::Task {
  Context fiber;
  TaskId id;
  ProcessId process;
  uint64_t ticket = 0;      ///< of its entry in the queue; entries with another ticket are stale
  uint64_t busy_steps = 0;  ///< since it last waited for something
  bool parked = false;
  bool in_flight = false;
  Wait wait;
  Time waiting_since;
  std::function<void()> body;
  TaskContext context;
};

Kernel::Kernel() : home_(std::make_unique<Context>()) {}

Kernel::~Kernel() {
  // An idle fiber that is resumed with nothing to do returns.
  for (const auto& task : pool_) home_->switch_to(task->fiber);
}

void Kernel::run(std::function<void()> main) {
  now_ = last_budget_check_ = {};
  steps_ = 0;
  next_budget_check_ = spin_steps;
  stopping_ = false;
  queue_.clear();
  tasks_.clear();
  processes_.assign(1, Process{});

  spawn(world, std::move(main));
  resume(*home_, pop_due());
  if (!stopping_) {
    error_ = std::make_exception_ptr(RunFailure("deadlock: every task is waiting and no timer is set"));
  }

  stopping_ = true;
  for (Process& process : processes_) process.dead = true;
  for (Task* task : tasks_) {
    if (task != nullptr) resume(*home_, task);
  }
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

ProcessId Kernel::current_process() const {
  return current_->process;
}

TaskContext& Kernel::context_of(TaskId task) {
  return tasks_[task.index()]->context;
}

ProcessId Kernel::new_process() {
  processes_.emplace_back();
  return ProcessId{processes_.size() - 1};
}

TaskId Kernel::spawn(ProcessId process, std::function<void()> body, Duration delay) {
  Task& task = take_task();
  task.id = TaskId{tasks_.size()};
  task.process = process;
  task.parked = task.in_flight = false;
  task.busy_steps = 0;
  task.body = std::move(body);
  // Only the frames' memory is kept.
  task.context = {.gateway = {}, .caller = {}, .frames = std::move(task.context.frames)};
  task.context.frames.clear();
  tasks_.push_back(&task);
  schedule(task, now_ + delay);
  return task.id;
}

void Kernel::move_to(ProcessId process) {
  current_->process = process;
  advance(0s, false);
}

void Kernel::kill(ProcessId process) {
  processes_[process.index()] = {.dead = true};
  for (Task* task : tasks_) {
    if (task != nullptr && task != current_ && task->process == process && !task->in_flight) {
      schedule(*task, now_);
    }
  }
}

void Kernel::pause(ProcessId process, Duration duration) {
  Time& until = processes_[process.index()].paused_until;
  until = std::max(until, now_ + duration);
}

void Kernel::sleep(Duration duration) {
  unwind_if_dead();
  advance(duration, false);
}

void Kernel::travel(Duration duration) {
  unwind_if_dead();
  advance(duration, true);
}

bool Kernel::park(const Wait& wait) {
  unwind_if_dead();
  count_steps(1);
  Task& task = *current_;
  task.busy_steps = 0;
  task.parked = true;
  task.wait = wait;
  task.waiting_since = now_;
  if (wait.timeout < forever) schedule(task, now_ + std::max(wait.timeout, Duration{0}));
  yield(task);
  const bool woken = !std::exchange(task.parked, false);
  if (wait.wakes_at_death && processes_[task.process.index()].dead) return true;
  unwind_if_dead();
  return woken;
}

void Kernel::unpark(TaskId task) {
  Task* target = tasks_[task.index()];
  if (target == nullptr || !target->parked) return;
  target->parked = false;
  schedule(*target, now_);
}

void Kernel::work(uint64_t steps, Duration takes) {
  const uint64_t busy_steps = current_->busy_steps + steps;
  if (busy_steps >= spin_steps) {
    throw Spin(fmt::format("the run spins: a thread takes {} steps without waiting, at {}", spin_steps,
                           format_clock(now_)));
  }
  count_steps(steps);
  if (takes > 0s) sleep(takes);
  current_->busy_steps = busy_steps;
}

void Kernel::count_steps(uint64_t count) {
  steps_ += count;
  if (steps_ >= next_budget_check_) check_budget();
}

std::vector<Kernel::Blocked> Kernel::blocked() const {
  std::vector<Blocked> found;
  for (const Task* task : tasks_) {
    if (task != nullptr && task->parked && task->wait.holder && task->wait.timeout >= forever &&
        !processes_[task->process.index()].dead) {
      found.push_back({task->id, task->process, task->wait, task->waiting_since});
    }
  }
  return found;
}

std::vector<std::pair<TaskId, Time>> Kernel::due_before(Time limit) const {
  std::vector<std::pair<TaskId, Time>> found;
  for (const Due& due : queue_) {
    if (due.at < limit && due.task->ticket == due.ticket && due.task->process != world)
      found.emplace_back(due.task->id, due.at);
  }
  return found;
}

Kernel::Task& Kernel::take_task() {
  if (idle_.empty()) {
    Task& task = *pool_.emplace_back(std::make_unique<Task>());
    task.fiber.start(stack_size, [this, &task]() -> Context& {
      while (task.body) serve(task);
      return *home_;
    });
    return task;
  }
  Task& task = *idle_.back();
  idle_.pop_back();
  return task;
}

void Kernel::serve(Task& task) {
  try {
    if (!processes_[task.process.index()].dead) task.body();
  } catch (const Unwind&) {
    // The task's process died.
  } catch (const std::exception&) {
    if (!error_) error_ = std::current_exception();
    stopping_ = true;
  }
  if (task.id == TaskId{0}) stopping_ = true;
  task.body = nullptr;
  task.ticket = 0;
  tasks_[task.id.index()] = nullptr;
  idle_.push_back(&task);
  resume(task.fiber, stopping_ ? nullptr : pop_due());
}

void Kernel::schedule(Task& task, Time at) {
  task.ticket = ++last_ticket_;
  queue_.push_back({at, task.ticket, &task});
  std::push_heap(queue_.begin(), queue_.end(), later);
}

Kernel::Task* Kernel::pop_due() {
  while (!queue_.empty()) {
    std::pop_heap(queue_.begin(), queue_.end(), later);
    const Due due = queue_.back();
    queue_.pop_back();
    Task& task = *due.task;
    if (task.ticket != due.ticket) continue;
    const Time paused_until = processes_[task.process.index()].paused_until;
    if (paused_until > due.at && !task.in_flight) {
      schedule(task, paused_until);
      continue;
    }
    now_ = due.at;
    task.ticket = 0;
    return &task;
  }
  return nullptr;
}

void Kernel::yield(Task& task) {
  Task* next = pop_due();
  if (next != &task) resume(task.fiber, next);
}

void Kernel::resume(Context& from, Task* next) {
  current_ = next;
  if (next == nullptr) {
    from.switch_to(*home_);
    return;
  }
  current_id_ = next->id;
  current_context_ = &next->context;
  from.switch_to(next->fiber);
}

void Kernel::advance(Duration duration, bool in_flight) {
  count_steps(1);
  Task& task = *current_;
  task.busy_steps = 0;
  const Time at = now_ + duration;
  // Most waits are short and nothing else is due before they end.
  const bool first = queue_.empty() || at < queue_.front().at;
  if (first && processes_[task.process.index()].paused_until <= at) {
    now_ = at;
    return;
  }
  task.in_flight = in_flight;
  schedule(task, at);
  yield(task);
  task.in_flight = false;
  if (!in_flight || stopping_) unwind_if_dead();
}

void Kernel::unwind_if_dead() const {
  if (processes_[current_->process.index()].dead) throw Unwind{};
}

void Kernel::check_budget() {
  if (now_ - last_budget_check_ < 1min) {
    throw Spin(fmt::format("the run spins: {} steps in under a simulated minute, at {}", spin_steps,
                           format_clock(now_)));
  }
  if (steps_ >= step_budget) throw RunFailure(fmt::format("the run is over its {} steps", step_budget));
  last_budget_check_ = now_;
  next_budget_check_ = steps_ + spin_steps;
}

}  // namespace sandglass
