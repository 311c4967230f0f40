#include <algorithm>
#include <utility>

#include "providers/ragflow/application.hpp"
#include "sim/run/caller.hpp"

namespace sandglass::ragflow {
namespace {

constexpr Duration default_timeout = 30s;
constexpr Duration refresh_margin = 60s;
constexpr Duration first_backoff = 2s;
constexpr int most_retries = 2;

/// What the application remembers between tasks.
struct CodeClient {
  struct Kept {
    std::string instance_id;
    Time created;
  };

  bool initialized = false;
  bool canary_sent = false;
  std::optional<Failure> halted_by;
  std::map<int32_t, Kept> kept;  ///< by conversation
};

/// One code execution, driven by one of the `CallerPolicy` ways.
class CodeTask : public Caller {
 public:
  CodeTask(World& run_world, GatewayLife& its_life, CodeProvider& provider, CodeClient& client,
           const Job& job)
      : Caller(run_world, its_life, job.id ? CallerKind::Task : CallerKind::FollowUp, job.thread, job.id),
        step_(job.step),
        provider_(provider),
        client_(client) {
    const Duration drawn = draw_time(Choice::CallTime);
    planned_request().command_time = step_.takes.value_or(drawn);
    // By the time of a follow-up, an operator has seen to whatever halted the application.
    if (!job.id) client_.halted_by.reset();
  }

  std::optional<Failure> run(CallerPolicy policy) {
    if (client_.halted_by) return client_.halted_by;
    if (!client_.initialized) {
      if (auto failure = call(Method::Initialize, [&] { return provider_.initialize(); })) return failure;
      client_.initialized = true;
    }
    switch (policy) {
      case CallerPolicy::Fresh: return in_fresh_sandbox();
      case CallerPolicy::Reuse: return in_kept_sandbox();
      case CallerPolicy::Retry: return retrying_if_gone();
      case CallerPolicy::Refresh: return refreshing();
      case CallerPolicy::Canary: return after_canary();
      case CallerPolicy::NoConfigRetry: return retrying_unless_config_error();
    }
    return std::nullopt;
  }

 private:
  Outcome<std::string> create() {
    return call(Method::Acquire, [&] { return provider_.create(); });
  }

  std::optional<Failure> execute(const std::string& instance_id) {
    const int64_t timeout = step_.timeout.value_or(default_timeout) / 1s;
    const auto output = call(Method::Execute, [&] { return provider_.execute(instance_id, timeout); });
    if (output.failure || output.value.starts_with(command_output)) return output.failure;
    return Failure{"tool output", output.value};
  }

  // As in RAGFlow's client, a failed destroy does not fail the task.
  void destroy(const std::string& instance_id) {
    call(Method::Release, [&] { return provider_.destroy(instance_id); });
  }

  void drop_kept() { destroy(client_.kept.extract(thread.value()).mapped().instance_id); }

  std::optional<Failure> in_fresh_sandbox() {
    const auto instance = create();
    if (instance.failure) return instance.failure;
    auto failure = execute(instance.value);
    destroy(instance.value);
    return failure;
  }

  std::optional<Failure> in_kept_sandbox() {
    if (!client_.kept.contains(thread.value())) {
      const Time asked = now();
      const auto instance = create();
      if (instance.failure) return instance.failure;
      client_.kept[thread.value()] = {instance.value, asked};
    }
    auto failure = execute(client_.kept[thread.value()].instance_id);
    if (failure) drop_kept();
    return failure;
  }

  std::optional<Failure> retrying_if_gone() {
    auto failure = in_kept_sandbox();
    if (!failure || failure->type != "RuntimeError" ||
        failure->message.find("no longer available") == std::string::npos) {
      return failure;
    }
    retry();
    return in_kept_sandbox();
  }

  std::optional<Failure> refreshing() {
    const Duration lifetime = world.run.settings.lifetime;
    const auto kept = client_.kept.find(thread.value());
    if (kept != client_.kept.end() &&
        now() - kept->second.created > lifetime - std::min(refresh_margin, lifetime / 2)) {
      drop_kept();
    }
    return in_kept_sandbox();
  }

  std::optional<Failure> after_canary() {
    if (!std::exchange(client_.canary_sent, true)) {
      const auto canary = create();
      if (!canary.failure) destroy(canary.value);
      if (canary.failure && is_config_error(*canary.failure)) return client_.halted_by = canary.failure;
    }
    return in_fresh_sandbox();
  }

  std::optional<Failure> retrying_unless_config_error() {
    auto failure = in_fresh_sandbox();
    for (int tried = 0; failure && !is_config_error(*failure) && tried < most_retries; ++tried) {
      world.run.kernel.sleep(first_backoff * (1 << tried));
      retry();
      failure = in_fresh_sandbox();
    }
    return failure;
  }

  const Step& step_;
  CodeProvider& provider_;
  CodeClient& client_;
};

class CodeApp final : public GatewayApp {
 public:
  CodeApp(World& world, GatewayLife& life) : world_(world), life_(life) {}

  void start(ProviderFactory& factory) override {
    provider_ =
        factory.make_code_provider(world_.services, *life_.scenario, world_.run.trace.name(life_.gateway));
  }

  std::optional<Failure> serve(const Job& job) override {
    CodeTask task{world_, life_, *provider_, client_, job};
    if (const auto failure = task.run(static_cast<CallerPolicy>(world_.run.scenario.caller)))
      task.fail(*failure);
    return task.end();
  }

  void shut_down() override {}

 private:
  World& world_;
  GatewayLife& life_;
  std::unique_ptr<CodeProvider> provider_;
  CodeClient client_;
};

std::unique_ptr<GatewayApp> make_app(World& world, GatewayLife& life) {
  return std::make_unique<CodeApp>(world, life);
}

}  // namespace

// clang-format off
constexpr std::array<ActionInfo, 1> work_steps{{
    {Action::Execute, "execute", "a task runs code in a sandbox",
     Profile::Steady, {}, {Field::On, Field::Thread}, {Field::Takes, Field::Timeout}},
}};
// clang-format on

constexpr Callers callers{work_steps, make_app, is_config_error};

}  // namespace sandglass::ragflow
