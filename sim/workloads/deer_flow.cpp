#include <algorithm>

#include "sim/workloads/caller.hpp"
#include "sim/workloads/workloads.hpp"

namespace sandglass {
namespace {

constexpr Duration upload_retry_delay = 1s;
constexpr int64_t usual_file_size = 1000;
constexpr std::string_view usual_file_path = "/mnt/user-data/outputs/result.bin";

/// A caller that uses its sandbox as deer-flow's tools do: `get`, and `acquire` only if that gives nothing.
class SandboxUser : public Caller {
 public:
  SandboxUser(World& run_world, GatewayLife& its_life, CallerKind kind, const Job& job)
      : Caller(run_world, its_life, kind, job.thread, job.id),
        step_(job.step),
        provider_(*life.sandbox_provider),
        mode_{job.step.async || kind == CallerKind::Upload, job.step.cancel_after.value_or(forever)} {}

  /// Null, with the caller failed, if there is no sandbox to be had.
  std::shared_ptr<SandboxHandle> handle(const Failure& if_none) {
    if (!sandbox_id.empty()) {
      if (auto found = get(false)) return found;
    }
    const Tenant& tenant = world.stage.trace.threads[thread.index()];
    Outcome<std::string> acquired = call(Method::Acquire, [&] { return provider_.acquire(tenant, mode_); });
    if (acquired.failure) {
      fail(*acquired.failure);
      return nullptr;
    }
    sandbox_id = std::move(acquired.value);
    if (!first_acquired_) first_acquired_ = now();
    auto found = get(true);
    if (!found) fail(if_none);
    return found;
  }

  std::shared_ptr<SandboxHandle> tool_handle() {
    static const Failure not_found{"SandboxNotFoundError", "Sandbox not found after acquisition"};
    return handle(not_found);
  }

  /// Returns false if there was no sandbox to call.
  bool tool_call() {
    const auto sandbox = tool_handle();
    if (!sandbox) return false;
    const Duration drawn = within_idle_timeout(draw_time(Choice::CallTime));
    intent().command_time = step_.takes.value_or(drawn);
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
      const Duration thinking = within_idle_timeout(draw_time(Choice::ThinkTime));
      world.stage.kernel.sleep(std::min(thinking, until - now()));
      if (now() < until && gateway_serves()) tool_call();
    }
  }

  void release() {
    if (sandbox_id.empty() || !gateway_serves()) return;
    if (const auto failure = call(Method::Release, [&] { return provider_.release(sandbox_id); }))
      fail(*failure);
  }

  Time first_acquired() const { return first_acquired_.value_or(now()); }

  std::string sandbox_id;

 private:
  std::shared_ptr<SandboxHandle> get(bool after_acquire) {
    auto found = provider_.get(sandbox_id);
    recorder().record(event::Got{found != nullptr, after_acquire});
    return found;
  }

  // Unless a step says otherwise, a turn never looks idle, however short the config's timeout is.
  Duration within_idle_timeout(Duration duration) const {
    const Duration idle_timeout = world.stage.settings.idle_timeout;
    return idle_timeout > 0s ? std::min(duration, idle_timeout / 4) : duration;
  }

  const Step& step_;
  SandboxProvider& provider_;
  AcquireMode mode_;
  std::optional<Time> first_acquired_;
};

/// Subagents share their parent's sandbox, and each releases it when it ends. The parent waits for them.
void run_subagents(SandboxUser& parent, const Job& job) {
  struct Group {
    int64_t running = 0;
    Signal done;
  };
  // On the heap, since a crash unwinds the parent and its subagents in any order.
  const auto group = std::make_shared<Group>();
  World& world = parent.world;
  for (; group->running < *job.step.subagents; ++group->running) {
    const Duration lasts =
        job.step.lasts.value_or(0s) * world.stage.draw(job.thread, Choice::SubagentShare) / 100;
    const auto body = [&world, &life = parent.life, job, lasts, group, id = parent.sandbox_id] {
      if (life.state == GatewayState::Up) {
        SandboxUser subagent{world, life, CallerKind::Subagent, job};
        subagent.sandbox_id = id;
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

}  // namespace

std::optional<Failure> run_turn(World& world, GatewayLife& life, const Job& job) {
  SandboxUser turn{world, life, job.id ? CallerKind::Turn : CallerKind::FollowUp, job};
  if (turn.tool_call()) {
    if (job.step.subagents.value_or(0) > 0) run_subagents(turn, job);
    turn.keep_calling(turn.first_acquired() + job.step.lasts.value_or(0s));
  }
  turn.release();
  return turn.end();
}

std::optional<Failure> run_upload(World& world, GatewayLife& life, const Job& job) {
  if (life.sandbox_provider->uses_thread_data_mounts()) {
    Recorder& recorder = world.stage.recorder;
    recorder.record(
        event::Skipped{job.id, recorder.text("thread data is mounted, so an upload needs no sandbox")});
    return std::nullopt;
  }
  const Failure http_500{"HTTP 500", "Failed to acquire sandbox"};
  SandboxUser upload{world, life, CallerKind::Upload, job};
  auto sandbox = upload.handle(http_500);
  if (!sandbox && job.step.retry && !upload.sandbox_id.empty()) {
    world.stage.kernel.sleep(upload_retry_delay);
    upload.retry();
    upload.sandbox_id.clear();
    sandbox = upload.handle(http_500);
  }
  if (sandbox) {
    if (const auto failure = upload.call(Method::Upload, [&] { return sandbox->upload(); }))
      upload.fail(*failure);
  }
  return upload.end();
}

std::optional<Failure> run_download(World& world, GatewayLife& life, const Job& job) {
  SandboxUser download{world, life, CallerKind::Download, job};
  if (const auto sandbox = download.tool_handle()) {
    download.intent().file_size = job.step.size.value_or(usual_file_size);
    const auto file = download.call(Method::Download, [&] {
      auto bytes = sandbox->download(job.step.path.empty() ? usual_file_path : job.step.path);
      if (!bytes.failure)
        download.recorder().record(event::Downloaded{bytes.value.size(), bytes.value.digest()});
      return bytes;
    });
    if (file.failure) download.fail(*file.failure);
  }
  download.release();
  return download.end();
}

}  // namespace sandglass
