#include "bridge/guest.hpp"

#include <fmt/core.h>

#include "model/basics/errors.hpp"
#include "model/catalog/adapter_outline.hpp"
#include "sim/services/sandbox/sandboxes.hpp"
#include "sim/services/servers/origin.hpp"

namespace sandglass::bridge {
namespace {

void write_awaited_functions(Writer& out, const Scenario& scenario) {
  std::vector<std::string> names;
  for (const Step& step : scenario.steps) {
    if (step.when && step.when->moment == TriggerEvent::Enters) names.push_back(step.when->place());
  }
  out.tuple(names.size());
  for (const std::string& name : names) out.text(name);
}

}  // namespace

int32_t Guest::new_life(const Services& services, const Scenario& scenario) {
  if (services_ == nullptr) {
    services_ = &services;
    RunContext& run = static_cast<GatewayRuntime&>(services.runtime).run();
    trace_ = &run.trace;
    if (const AdapterOutline& own = adapter_outline();
        !own.invariants.empty() || !own.final_invariants.empty())
      rules_.emplace(channel_, run, static_cast<Sandboxes&>(services.sandboxes).fleet());
    command("begin", 9).boolean(services.runtime.detailed());
    out_.text(scenario.provider->application->guest.module)
        .text(class_path_of(scenario))
        .text(info(scenario.backend).name);
    out_.boolean(Deployment{scenario}.shares_disk).tuple(scenario.real.size());
    for (const std::string& package : scenario.real) out_.text(package);
    write_awaited_functions(out_, scenario);
    out_.boolean(scenario.preempt == Preemption::Lines).boolean(has_cluster(scenario));
    channel_.exchange(out_.bytes());
  }
  return lives_++;
}

void Guest::end_run() {
  if (services_ == nullptr) return;
  services_ = nullptr;
  lives_ = 0;
  rules_.reset();
  Reader seen = ask("end");
  seen.tuple();
  for (size_t left = seen.tuple(); left > 0; --left) {
    seen.tuple();
    trace_->reaches.push_back({seen.integer(), TaskId{static_cast<size_t>(seen.integer())},
                               static_cast<size_t>(seen.integer()), Time{from_seconds(seen.real())},
                               CallerId{static_cast<size_t>(seen.integer())}});
  }
  for (size_t left = seen.tuple(); left > 0; --left) {
    seen.tuple();
    const int comparison = seen.integer();
    trace_->margins[comparison] = {seen.integer(), seen.integer(), seen.boolean(), seen.boolean()};
  }
}

Reader Guest::invoke(int32_t life, std::string_view method, const WriteArguments& arguments) {
  Runtime& runtime = services_->runtime;
  command("invoke", 5).integer(runtime.current_task().value()).integer(runtime.context().caller.value());
  arguments(out_.integer(life).text(method));
  return serve();
}

TaskId Guest::spawn(int64_t origin, Duration first_sleep, ProcessId process) {
  const auto body = [this, first_sleep] {
    if (first_sleep > 0s) services_->runtime.sleep(first_sleep, true);
    command("thread", 1).integer(services_->runtime.current_task().value());
    serve();
  };
  if (!process && !runtime().is_outside())
    return runtime().spawn(body, CallerId{static_cast<size_t>(origin)});
  RunContext& run = runtime().run();
  const TaskId task = run.kernel.spawn(process ? process : run.kernel.current_process(), body);
  act_for(origin, run, run.kernel.context_of(task));
  run.recorder.detail(event::Spawned{task});
  return task;
}

void Guest::capture(TaskId task, std::vector<StackFrame>& frames) {
  command("stack", 1).integer(task.value());
  Reader stack{channel_.exchange(out_.bytes())};
  read_stack(stack, frames);
}

std::vector<DeadJob> Guest::dead_jobs() {
  if (services_ == nullptr) return {};
  Reader answer = ask("dead_jobs");
  std::vector<DeadJob> jobs(answer.tuple());
  for (DeadJob& job : jobs) {
    answer.tuple();
    job = {std::string{answer.text()},
           Time{from_seconds(answer.real())},
           std::string{answer.text()},
           std::string{answer.text()},
           {}};
    read_stack(answer, job.stack);
  }
  return jobs;
}

void Guest::read_stack(Reader& stack, std::vector<StackFrame>& frames) {
  for (size_t left = stack.tuple(); left > 0; --left) {
    stack.tuple();
    frames.push_back({intern(stack.text()), intern(stack.text()), stack.integer()});
  }
}

Reader Guest::ask(std::string_view question) {
  command(question, 0);
  return Reader{channel_.exchange(out_.bytes())};
}

Writer& Guest::command(std::string_view name, size_t arguments) {
  out_.clear();
  return out_.tuple(2).integer(to_dispatcher).tuple(arguments + 1).text(name);
}

Reader Guest::serve() {
  Runtime& runtime = services_->runtime;
  const TaskId task = runtime.current_task();
  runtime.context().stack_source = this;
  const std::function<Writer&()> answer = [this, task]() -> Writer& {
    out_.clear();
    return out_.tuple(2).integer(task.value());
  };
  // Other tasks use the channel while this one blocks, so it keeps its own copy of its request.
  std::string request;
  std::string problem;
  bool is_spin = false;
  try {
    while (true) {
      Reader message = exchange_for_task();
      request = message.rest();
      message.tuple();
      const std::string_view operation = message.text();
      if (operation == "done") {
        runtime.context().stack_source = nullptr;
        return message;
      }
      Reader arguments{request};
      arguments.tuple();
      perform(*this, arguments.text(), arguments, answer);
    }
  } catch (const RunFailure& failure) {
    problem = failure.what();
    is_spin = dynamic_cast<const Spin*>(&failure) != nullptr;
  }
  command("traceback", 2).integer(task.value()).raw(problem);
  problem = fmt::format("{}\n{}", problem, Reader{channel_.exchange(out_.bytes())}.text());
  if (is_spin) throw Spin(problem);
  throw RunFailure(problem);
}

void Guest::judge_rules() {
  if (rules_) rules_->catch_up();
}

Reader Guest::exchange_for_task() {
  judge_rules();
  GatewayRuntime& runtime = this->runtime();
  int64_t& points_left = runtime.points_left();
  TaskContext& context = runtime.context();
  const bool is_outside = runtime.is_outside();
  SharedState& shared = channel_.shared;
  shared = {runtime.now().time_since_epoch().count(), runtime.clock_offset().count(), points_left,
            is_outside ? origin_of(context) : context.caller.value(), std::ssize(trace_->points)};
  const Reader message{channel_.exchange(out_.bytes())};
  points_left = shared.points_left;
  if (is_outside) {
    act_for(shared.caller, runtime.run(), context);
  } else {
    context.caller = CallerId{static_cast<size_t>(shared.caller)};
  }
  for (const int64_t task : std::span{shared.woken}.first(static_cast<size_t>(shared.woken_count)))
    runtime.unpark(TaskId{static_cast<size_t>(task)});
  return message;
}

std::string_view Guest::intern(std::string_view text) {
  const auto known = interned_.find(text);
  return known != interned_.end() ? *known : *interned_.emplace(text).first;
}

}  // namespace sandglass::bridge
