#include "model/catalog/lease_codec.hpp"
#include "model/catalog/native_provider.hpp"
#include "plug_in/tickets/tickets.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/generate/draws.hpp"
#include "sim/run/caller.hpp"

// A toy application that runs each cell of a notebook in a container named after a ticket.
// The planted bug: if the name is taken, it uses that container all the same.
namespace sandglass::notebook {
namespace {

constexpr Action run_cell{63};
constexpr Switch own_container{0, "own-container", "a name that is taken fails the cell"};

class Provider final : public CodeProvider {
 public:
  Provider(const Services& services, bool fixed) : world_(services), fixed_(fixed) {}

  std::optional<Failure> initialize() override { return std::nullopt; }

  Outcome<std::string> create() override {
    const std::string port = std::to_string(9000 + world_.get<Tickets>().take(forever).value);
    if (!world_.docker.run(port, Address{std::stoi(port)}, forever).ok() && fixed_)
      return Failure{"NameTaken", port};
    world_.runtime.sleep(10s, true);
    return port;
  }

  Outcome<std::string> execute(const std::string& port, int64_t /*timeout_seconds*/) override {
    const Frame frame{world_.runtime, "execute"};
    const Status status = world_.sandboxes.request(Request::Command, Address{std::stoi(port)}, forever);
    return std::string{status == Status::Ok ? command_output : name_of(status)};
  }

  std::optional<Failure> destroy(const std::string& port) override {
    world_.docker.stop(port, forever);
    return std::nullopt;
  }

 private:
  const Services& world_;
  bool fixed_;
};

std::unique_ptr<CodeProvider> make_provider(const Services& services, const Scenario& scenario,
                                            std::string_view /*gateway*/) {
  return std::make_unique<Provider>(services, !scenario.with.empty());
}

class App final : public GatewayApp {
 public:
  App(World& world, GatewayLife& life) : world_(world), life_(life) {}

  void start(ProviderFactory& factory) override {
    provider_ = factory.make_code_provider(world_.services, world_.run.scenario,
                                           world_.run.trace.name(life_.gateway));
    provider_->initialize();
  }

  std::optional<Failure> serve(const Job& job) override {
    Caller cell{world_, life_, job.id ? CallerKind::Task : CallerKind::FollowUp, job.thread, job.id};
    cell.planned_request().command_time = job.step.takes.value_or(1s);
    const auto container = cell.call(Method::Acquire, [&] { return provider_->create(); });
    if (container.failure) {
      cell.fail(*container.failure);
    } else {
      cell.call(Method::Execute, [&] { return provider_->execute(container.value, 600); });
      cell.call(Method::Release, [&] { return provider_->destroy(container.value); });
    }
    return cell.end();
  }

  void shut_down() override {}

 private:
  World& world_;
  GatewayLife& life_;
  std::unique_ptr<CodeProvider> provider_;
};

constexpr NativeProvider native{make_provider, {}, {&own_container, 1}};

constexpr auto provider_rows = std::to_array<ProviderInfo>({
    {.name = "notebook",
     .summary = "a toy",
     .class_path = "cells:Provider",
     .default_backend = Backend::Docker,
     .backends = {Backend::Docker},
     .services = "tickets",
     .native = &native},
});

constexpr auto work_steps = std::to_array<ActionInfo>({
    {run_cell, "cell", "a cell runs", Profile::Steady, {}, {Field::On, Field::Thread}, {Field::Takes}},
});

constexpr Callers callers{work_steps,
                          [](World& world, GatewayLife& life) -> std::unique_ptr<GatewayApp> {
                            return std::make_unique<App>(world, life);
                          },
                          [](const Failure& /*failure*/) { return false; }};

constexpr auto rules = std::to_array<SettingRule>({{"kernels", SettingRule::Type::Integer, true, 1}});

constexpr ConfigFormat config_format{
    [](const ProviderInfo& /*provider*/) { return std::span<const SettingRule>{rules}; },
    [](const std::string& text, const std::string& file, const ProviderInfo* wanted) {
      return UserConfig{read_config(Node::parse_yaml(text, file), *wanted, ConfigSource::UsersFile), wanted};
    },
    names_no_provider};

void draw_config(const Campaign& /*campaign*/, size_t /*gateways*/, Scenario& scenario, Rng& rng) {
  draw_setting(scenario.config, "kernels", {-1, 2}, rng);
}

void draw_cell(Step& step, const Scenario& /*scenario*/, Profile /*profile*/, const WorkloadMix& /*workload*/,
               Rng& rng) {
  step.action = run_cell;
  step.takes = rng.spread(1s, 1min);
}

constexpr Draws draws{draw_config, draw_config, draw_cell, draw_cell, may_use_any_service};
constexpr GuestLayout guest{"sandglass_notebook", ".", ".venv", ""};

}  // namespace

extern constexpr Application application{
    "Notebook",
    provider_rows,
    {},
    [](const Config& /*config*/, const ProviderInfo& /*provider*/) { return Settings{}; },
    no_leases,
    callers,
    config_format,
    draws,
    guest};

}  // namespace sandglass::notebook
