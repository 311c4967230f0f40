#include "providers/deer_flow/agent_callers.hpp"

#include <algorithm>

#include "model/basics/names.hpp"

namespace sandglass::deer_flow {
namespace {

constexpr Duration drain_time = 5s;
constexpr Duration retry_delay = 1s;

/// One run of the lead agent or of a subagent, or one request.
class AgentCaller : public Caller {
 public:
  AgentCaller(World& run_world, GatewayLife& its_life, AgentRuntime& agent, CallerKind kind, const Job& job,
              const AgentCaller* parent = nullptr)
      : Caller(run_world, its_life, kind, job.thread, job.id),
        step(job.step),
        agent_(agent),
        run{world.run.trace.threads[thread.index()],
            id(),
            parent != nullptr ? parent->id() : CallerId{},
            job.id ? step.async : world.run.has_async_steps,
            parent != nullptr   ? parent->run.cancel_at
            : step.cancel_after ? now() + *step.cancel_after
                                : Time{forever},
            &world.run.conversation_states[thread.index()]} {
    recorder().beat({Beat::Kind::UsesOwnCallers});
    if (parent != nullptr) recorder().beat({Beat::Kind::JoinsParent, parent->id().value()});
    if (run.cancel_at < Time{forever}) recorder().beat({Beat::Kind::IsCancelled}, run.cancel_at);
  }

  bool goes_on() {
    if (now() >= run.cancel_at) cancel();
    return !is_cancelled() && gateway_serves();
  }

  /// Returns whether it succeeded.
  bool settle(std::optional<Failure> failure) {
    if (!failure) return true;
    if (failure->type == "CancelledError" && now() >= run.cancel_at) {
      cancel();
    } else {
      failure->by_design = failure->by_design || is_refusal(planned_request().first_error_type);
      fail(*failure);
    }
    return false;
  }

  /// An error is only a tool result. Returns false if the call found no sandbox.
  bool call_tool() {
    const Duration drawn = draw_within_idle_timeout(*this, Choice::CallTime);
    planned_request().command_time = step.takes.value_or(drawn);
    const Time began = now();
    take_step(Beat::Kind::CallsTool);
    const Outcome<std::string> output = agent_.call_tool(run);
    check_answered(began, step.timeout);
    if (output.failure) return settle(output.failure);
    if (!output.value.starts_with(command_output)) settle(Failure{"tool output", output.value});
    return planned_request().first_error_type.empty();
  }

  /// Makes tool calls, with the model thinking in between, until `until`.
  void keep_calling(Time until) {
    while (now() < until && goes_on()) {
      think(std::min(draw_within_idle_timeout(*this, Choice::ThinkTime), until - now()));
      if (now() < until && goes_on()) call_tool();
    }
  }

  void think(Duration duration) {
    world.run.kernel.sleep(std::clamp(run.cancel_at - now(), Duration{0}, duration));
  }

  std::optional<Failure> finish() {
    if (goes_on()) {
      take_step(Beat::Kind::Ends);
      settle(agent_.end_run(run));
    }
    if (gateway_serves()) agent_.close_run(run);
    if (gateway_serves() && step.rollback && now() >= run.cancel_at && !run.parent) agent_.roll_back(run);
    return end();
  }

  const Step& step;

 private:
  AgentRuntime& agent_;

 public:
  const AgentRun run;
};

/// Marks its conversation as having a live run, until the run ends or its gateway does.
class LiveRun {
 public:
  explicit LiveRun(Caller& caller) : caller_(caller) {
    RunContext& run = caller.world.run;
    if (run.live_runs[caller.thread.index()]++ > 0) {
      run.note("the scenario has two live runs of one thread, which deer-flow forbids");
      run.assume("two runs of one thread are live at once, which deer-flow forbids");
    }
  }
  LiveRun(const LiveRun&) = delete;
  LiveRun& operator=(const LiveRun&) = delete;
  ~LiveRun() { --caller_.world.run.live_runs[caller_.thread.index()]; }

 private:
  Caller& caller_;
};

/// Subagents share their parent's sandbox, and each ends as a run of its own. The parent waits for them.
void play_subagents(AgentRuntime& agent, AgentCaller& parent, const Job& job) {
  struct Group {
    int64_t running = 0;
    Signal done;
  };
  // On the heap, since a crash unwinds the parent and its subagents in any order.
  const auto group = std::make_shared<Group>();
  World& world = parent.world;
  for (; group->running < *job.step.subagents; ++group->running) {
    const Duration lasts =
        job.step.lasts.value_or(0s) * world.run.draw(job.thread, Choice::SubagentShare) / 100;
    // No two start at one instant, since each is a call of the parent's model.
    const Duration delay = 1ms * (group->running + 1);
    const auto body = [&world, &agent, &parent, job, lasts, delay, group] {
      world.run.kernel.sleep(delay);
      if (parent.goes_on()) {
        AgentCaller subagent{world, parent.life, agent, CallerKind::Subagent, job, &parent};
        const Time until = subagent.now() + lasts;
        if (subagent.settle(agent.begin_run(subagent.run)) && subagent.call_tool())
          subagent.keep_calling(until);
        subagent.finish();
      }
      if (--group->running == 0) group->done.set(world.runtime);
    };
    world.runtime.spawn(body, {});
  }
  group->done.wait(world.runtime, {});
}

}  // namespace

std::optional<Failure> play_turn(World& world, GatewayLife& life, AgentRuntime& agent, const Job& job) {
  AgentCaller turn{world, life, agent, job.id ? CallerKind::Turn : CallerKind::FollowUp, job};
  const LiveRun live{turn};
  if (!turn.settle(agent.begin_run(turn.run))) return turn.end();
  const Duration lasts = job.step.lasts.value_or(0s);
  if (job.step.no_tools) {
    turn.think(lasts);
  } else if (turn.call_tool()) {
    const Time until = turn.now() - turn.planned_request().command_time + lasts;
    if (job.step.subagents.value_or(0) > 0 && turn.goes_on()) play_subagents(agent, turn, job);
    turn.keep_calling(until);
    if (job.step.files && turn.goes_on()) turn.settle(agent.use_file_tools(turn.run));
  }
  if (job.step.fails) turn.cancel();
  return turn.finish();
}

std::optional<Failure> play_upload(World& world, GatewayLife& life, AgentRuntime& agent, const Job& job) {
  AgentCaller upload{world, life, agent, CallerKind::Upload, job};
  const Time began = upload.now();
  std::optional<Failure> failure = agent.upload(upload.run);
  if (failure && failure->type == "HTTP 500" && job.step.retry && upload.gateway_serves()) {
    world.run.kernel.sleep(retry_delay);
    upload.retry();
    failure = agent.upload(upload.run);
  }
  upload.check_answered(began, job.step.timeout);
  upload.settle(failure);
  return upload.end();
}

void play_shutdown(World& world, GatewayLife& life, AgentRuntime& agent) {
  life.is_draining = life.exits_at_once = true;
  const Step& step = *life.shutdown;
  agent.handle_signal(step.signal.empty() ? "SIGTERM" : step.signal);
  const Time deadline = world.run.kernel.now() + step.takes.value_or(drain_time);
  while (life.callers > 0 &&
         life.drained.wait(world.runtime, {.timeout = deadline - world.run.kernel.now(), .exact = true})) {
  }
  life.is_draining = false;
  // uvicorn then raises the signal again. Only after SIGINT does Python join its threads and tidy up.
  if (step.signal != "SIGINT") return;
  const auto is_busy = [&] {
    return std::ranges::any_of(world.run.planned_requests, [&](const PlannedRequest& each) {
      return each.life == &life && each.methods_in_flight > 0;
    });
  };
  while (is_busy()) world.run.kernel.sleep(100ms);
  agent.run_exit_handlers();
}

bool is_refusal(std::string_view error_type) {
  return contains(Names{"SandboxBeingDestroyedError", "SandboxCapacityExceededError",
                        "SandboxIdentityCollisionError", "SandboxClientTeardownInProgressError"},
                  error_type);
}

Duration draw_within_idle_timeout(Caller& caller, Choice choice) {
  const Duration drawn = caller.draw_time(choice);
  const Duration idle_timeout = caller.world.run.settings.idle_timeout;
  // Only a pin can be that long, and it means what it says.
  if (drawn.count() > info(choice).high) return drawn;
  return idle_timeout > 0s ? std::min(drawn, idle_timeout / 4) : drawn;
}

}  // namespace sandglass::deer_flow
