#include <algorithm>

#include "model/basics/errors.hpp"
#include "providers/deer_flow/agent_callers.hpp"
#include "providers/deer_flow/application.hpp"

// The gateway, and the callers that use its provider directly: downloads; and all of them if it has no agent
// runtime.
namespace sandglass::deer_flow {
namespace {

constexpr Duration upload_retry_delay = 1s;
constexpr int64_t largest_download = int64_t{100} << 20;
constexpr int64_t default_file_size = 1000;
constexpr std::string_view default_file_path = "/mnt/user-data/outputs/result.bin";

class TurnApp final : public GatewayApp {
 public:
  TurnApp(World& its_world, GatewayLife& its_life) : world(its_world), life(its_life) {}

  void start(ProviderFactory& factory) override {
    provider =
        factory.make_sandbox_provider(world.services, *life.scenario, world.run.trace.name(life.gateway));
    agent = provider->agent_runtime();
    if (agent == nullptr) {
      provider->start();
    } else if (world.run.deployment.starts_eagerly) {
      if (const auto failure = agent->build_provider()) throw StartFailure{failure->message};
    }
  }
  std::optional<Failure> serve(const Job& job) override;
  void shut_down() override { agent == nullptr ? provider->shutdown() : play_shutdown(world, life, *agent); }

  World& world;
  GatewayLife& life;
  std::unique_ptr<SandboxProvider> provider;
  AgentRuntime* agent = nullptr;
};

/// A caller that uses its sandbox as deer-flow's tools do: `get`, and `acquire` only if that gives nothing.
class SandboxUser : public Caller {
 public:
  SandboxUser(TurnApp& app, CallerKind kind, const Job& job)
      : Caller(app.world, app.life, kind, job.thread, job.id),
        step_(job.step),
        provider_(*app.provider),
        mode_{job.step.async || kind == CallerKind::Upload, job.step.cancel_after.value_or(forever)} {
    if (step_.cancel_after) recorder().beat({Beat::Kind::IsCancelled}, now() + *step_.cancel_after);
  }

  /// Null, with the caller failed, if there is no sandbox to be had.
  std::shared_ptr<SandboxHandle> handle(const Failure& if_none) {
    if (!sandbox_id.empty()) {
      if (auto found = get()) return found;
    }
    const Tenant& tenant = world.run.trace.threads[thread.index()];
    Outcome<std::string> acquired = call(Method::Acquire, [&] { return provider_.acquire(tenant, mode_); });
    if (acquired.failure) {
      acquired.failure->by_design = acquired.failure->by_design || is_refusal(acquired.failure->type);
      const bool was_cancelled = acquired.failure->type == "CancelledError" && step_.cancel_after;
      was_cancelled ? cancel() : fail(*acquired.failure);
      return nullptr;
    }
    sandbox_id = std::move(acquired.value);
    if (!first_acquired_) first_acquired_ = now();
    auto found = get();
    if (!found) fail(if_none);
    return found;
  }

  std::shared_ptr<SandboxHandle> tool_handle() {
    static const Failure not_found{"SandboxNotFoundError", "Sandbox not found after acquisition"};
    return handle(not_found);
  }

  /// Returns false if there was no sandbox to call.
  bool tool_call() {
    const Time began = now();
    take_step(Beat::Kind::CallsTool);
    const bool had_sandbox = execute();
    check_answered(began, step_.timeout);
    return had_sandbox;
  }

  bool execute() {
    // A provider may run the command while it acquires.
    planned_request().command_time = step_.takes.value_or(0s);
    const auto sandbox = tool_handle();
    if (!sandbox) return false;
    const Duration drawn = draw_within_idle_timeout(*this, Choice::CallTime);
    planned_request().command_time = step_.takes.value_or(drawn);
    const auto output = call(Method::Execute, [&] { return sandbox->execute(); });
    if (output.failure) {
      fail(*output.failure);
    } else if (!output.value.starts_with(command_output)) {
      fail({"tool output", output.value});
    }
    return true;
  }

  /// Makes tool calls, with the model thinking in between, until `until`. An error is only a tool result.
  void keep_calling(Time until) {
    while (now() < until && gateway_serves()) {
      const Duration thinking = draw_within_idle_timeout(*this, Choice::ThinkTime);
      world.run.kernel.sleep(std::min(thinking, until - now()));
      if (now() < until && gateway_serves()) tool_call();
    }
  }

  void release() {
    if (sandbox_id.empty() || !gateway_serves()) return;
    take_step(Beat::Kind::Ends);
    if (const auto failure = call(Method::Release, [&] { return provider_.release(sandbox_id); }))
      fail(*failure);
  }

  Time first_acquired() const { return first_acquired_.value_or(now()); }

  std::string sandbox_id;

 private:
  std::shared_ptr<SandboxHandle> get() {
    planned_request().method_began = now();
    planned_request().is_in_get = true;
    auto found = provider_.get(sandbox_id);
    planned_request().is_in_get = false;
    world.runtime.got(found != nullptr);
    return found;
  }

  const Step& step_;
  SandboxProvider& provider_;
  AcquireMode mode_;
  std::optional<Time> first_acquired_;
};

/// Subagents share their parent's sandbox, and each releases it when it ends. The parent waits for them.
void run_subagents(TurnApp& app, const SandboxUser& parent, const Job& job) {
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
    const auto body = [&world, &app, job, lasts, group, id = parent.sandbox_id, of = parent.id()] {
      if (app.life.state == GatewayState::Up) {
        SandboxUser subagent{app, CallerKind::Subagent, job};
        subagent.recorder().beat({Beat::Kind::JoinsParent, of.value()});
        // A pool lends a sandbox to one caller at a time, so there each subagent asks for its own.
        if (!world.run.trace.declared.pooled) subagent.sandbox_id = id;
        const Time until = subagent.now() + lasts;
        if (subagent.tool_call()) subagent.keep_calling(until);
        subagent.release();
        subagent.end();
      }
      if (--group->running == 0) group->done.set(world.runtime);
    };
    world.runtime.spawn(body, {});
  }
  group->done.wait(world.runtime, {});
}

std::optional<Failure> run_turn(TurnApp& app, const Job& job) {
  SandboxUser turn{app, job.id ? CallerKind::Turn : CallerKind::FollowUp, job};
  if (job.step.no_tools) {
    app.world.run.kernel.sleep(job.step.lasts.value_or(0s));
  } else if (turn.tool_call()) {
    if (job.step.subagents.value_or(0) > 0) run_subagents(app, turn, job);
    turn.keep_calling(turn.first_acquired() + job.step.lasts.value_or(0s));
  }
  job.step.fails ? turn.cancel() : turn.release();
  return turn.end();
}

std::optional<Failure> run_upload(TurnApp& app, const Job& job) {
  if (app.provider->uses_thread_data_mounts()) {
    Recorder& recorder = app.world.run.recorder;
    recorder.record(
        event::Skipped{job.id, recorder.text("thread data is mounted, so an upload needs no sandbox")});
    return std::nullopt;
  }
  const Failure http_500{"HTTP 500", "Failed to acquire sandbox"};
  SandboxUser upload{app, CallerKind::Upload, job};
  const Time began = upload.now();
  auto sandbox = upload.handle(http_500);
  if (!sandbox && job.step.retry && !upload.sandbox_id.empty()) {
    app.world.run.kernel.sleep(upload_retry_delay);
    upload.retry();
    upload.sandbox_id.clear();
    sandbox = upload.handle(http_500);
  }
  if (sandbox) {
    if (const auto failure = upload.call(Method::Upload, [&] { return sandbox->upload(); }))
      upload.fail(*failure);
  }
  upload.check_answered(began, job.step.timeout);
  return upload.end();
}

std::optional<Failure> run_download(TurnApp& app, const Job& job) {
  SandboxUser download{app, CallerKind::Download, job};
  const Time began = download.now();
  if (const auto failure = app.agent == nullptr ? std::nullopt : app.agent->build_provider()) {
    download.fail(*failure);
  } else if (const auto sandbox = download.tool_handle()) {
    download.planned_request().file_size = job.step.size.value_or(default_file_size);
    const auto file = download.call(Method::Download, [&] {
      auto bytes = sandbox->download(job.step.path.empty() ? default_file_path : job.step.path);
      if (!bytes.failure)
        download.recorder().record(event::Downloaded{bytes.value.size(), bytes.value.digest()});
      return bytes;
    });
    // A provider may refuse a path or a size, and need not offer downloads at all.
    const bool may_refuse = !job.step.path.empty() || job.step.size > largest_download ||
                            (file.failure && file.failure->type == "NotImplementedError");
    if (file.failure) download.fail({file.failure->type, file.failure->message, may_refuse});
  }
  download.check_answered(began, job.step.timeout);
  download.release();
  return download.end();
}

std::optional<Failure> run_operation(TurnApp& app, const Job& job) {
  Caller caller{app.world, app.life, CallerKind::Operation, job.thread, job.id};
  const Tenant& tenant = app.world.run.trace.threads[job.thread.index()];
  if (const auto failure =
          caller.call(Method::Operation, [&] { return app.provider->operate(job.step, tenant); }))
    caller.fail(*failure);
  return caller.end();
}

std::optional<Failure> TurnApp::serve(const Job& job) {
  if (job.step.action == Action::Operation) return run_operation(*this, job);
  if (job.step.action == Action::Download) return run_download(*this, job);
  const bool is_upload = job.step.action == Action::Upload;
  if (agent != nullptr) return (is_upload ? play_upload : play_turn)(world, life, *agent, job);
  return is_upload ? run_upload(*this, job) : run_turn(*this, job);
}

}  // namespace

// clang-format off
constexpr std::array<ActionInfo, 4> work_steps{{
    {Action::Turn, "turn", "a turn acquires a sandbox, makes tool calls and releases it",
     Profile::Steady, {}, {Field::On, Field::Thread},
     {Field::User, Field::For, Field::Takes, Field::Queued, Field::Async, Field::CancelAfter, Field::Subagents,
      Field::Timeout, Field::Fails, Field::NoTools, Field::Files, Field::Rollback}},
    {Action::Upload, "upload", "the uploads route acquires, gets and writes a file, and never releases",
     Profile::Standard, {}, {Field::On, Field::Thread}, {Field::User, Field::Queued, Field::Beside, Field::Retry, Field::Timeout}},
    {Action::Download, "download", "a caller acquires, downloads a file and releases",
     Profile::Hostile, {}, {Field::On, Field::Thread}, {Field::User, Field::Queued, Field::Size, Field::Path, Field::Timeout}},
    {Action::Operation, "operation", "a caller calls one of the adapter's own operations",
     Profile::Steady, {{}, {Trait::Adapter}}, {Field::On, Field::Thread, Field::Name}, {Field::User, Field::Queued, Field::Seed}},
}};
// clang-format on

std::unique_ptr<GatewayApp> make_app(World& world, GatewayLife& life) {
  return std::make_unique<TurnApp>(world, life);
}

}  // namespace sandglass::deer_flow
