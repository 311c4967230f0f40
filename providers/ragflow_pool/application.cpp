#include "providers/ragflow/application.hpp"
#include "model/catalog/lease_codec.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/generate/draws.hpp"
#include "sim/run/caller.hpp"

// RAGFlow's executor manager: a server of its own, which runs each task in a container from a pool.
namespace sandglass::ragflow_pool {
namespace {

// clang-format off
constexpr auto provider_rows = std::to_array<ProviderInfo>({
    {.name = "ragflow-pool", .summary = "RAGFlow's self-hosted executor manager, with its pool of containers",
     .class_path = "core.container:init_containers", .default_backend = Backend::Docker,
     // Its containers have fixed names.
     .backends = {Backend::Docker}, .traits = {Trait::Pooled, Trait::SingleGateway, Trait::Serves, Trait::RunsSetUp}},
});
// clang-format on

/// The server fills its pool before it takes a request, and empties it after its last.
class ExecutorManager final : public GatewayApp {
 public:
  ExecutorManager(World& world, GatewayLife& life) : world_(world), life_(life) {}

  void start(ProviderFactory& factory) override {
    pool_ =
        factory.make_sandbox_provider(world_.services, *life_.scenario, world_.run.trace.name(life_.gateway));
    pool_->start();
  }

  std::optional<Failure> serve(const Job& job) override {
    Caller task{world_, life_, job.id ? CallerKind::Task : CallerKind::FollowUp, job.thread, job.id};
    const Duration drawn = task.draw_time(Choice::CallTime);
    task.planned_request().command_time = job.step.takes.value_or(drawn);
    // The id is empty, which tells the oracle that each call borrows a container.
    const auto id = task.call(
        Method::Acquire, [&] { return pool_->acquire(world_.run.trace.threads[job.thread.index()], {}); });
    const auto output = task.call(Method::Execute, [&] { return pool_->get(id.value)->execute(); });
    if (output.failure) task.fail(*output.failure);
    return task.end();
  }

  void shut_down() override {
    while (life_.callers > 0) life_.drained.wait(world_.runtime, {});
    pool_->shutdown();
  }

 private:
  World& world_;
  GatewayLife& life_;
  std::unique_ptr<SandboxProvider> pool_;
};

std::unique_ptr<GatewayApp> make_app(World& world, GatewayLife& life) {
  return std::make_unique<ExecutorManager>(world, life);
}

constexpr Callers callers{ragflow::work_steps, make_app, ragflow::is_config_error};

constexpr auto rules = std::to_array<SettingRule>({
    {"pool_size", SettingRule::Type::Integer, true, 1, 64},
    {"timeout", SettingRule::Type::Integer, true, 1},
});

UserConfig read_file(const std::string& text, const std::string& file, const ProviderInfo* wanted) {
  return {read_config(Node::parse_yaml(text, file), *wanted, ConfigSource::UsersFile), wanted};
}

constexpr ConfigFormat config_format{
    [](const ProviderInfo& /*provider*/) { return std::span<const SettingRule>{rules}; }, read_file,
    names_no_provider};

void draw_config(const Campaign& /*campaign*/, size_t /*gateways*/, Scenario& scenario, Rng& rng) {
  draw_setting(scenario.config, "pool_size", {-1, 2, 3}, rng);
}

/// The manager ends a task after ten seconds by default.
void draw_execution(Step& step, const Scenario& /*scenario*/, Profile profile,
                    const WorkloadMix& /*workload*/, Rng& rng) {
  step.action = Action::Execute;
  step.takes = rng.spread(200ms, profile == Profile::Hostile ? 30s : 9s);
}

constexpr Draws draws{draw_config, draw_config, draw_execution, draw_execution, may_use_any_service};

constexpr GuestLayout guest{
    "sandglass_ragflow_pool", "agent/sandbox/executor_manager sandbox/executor_manager executor_manager .",
    ".venv", "python3 -m venv {0}/.venv && {0}/.venv/bin/pip install greenlet    which sandglass then finds"};

}  // namespace

extern constexpr Application application{
    "RAGFlow",
    provider_rows,
    {},
    [](const Config& /*config*/, const ProviderInfo& /*provider*/) { return Settings{}; },
    no_leases,
    callers,
    config_format,
    draws,
    guest};

}  // namespace sandglass::ragflow_pool
