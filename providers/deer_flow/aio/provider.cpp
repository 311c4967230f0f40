#include "providers/deer_flow/aio/provider.hpp"

#include "providers/deer_flow/aio/acquirer.hpp"
#include "providers/deer_flow/aio/reaper.hpp"
#include "providers/deer_flow/aio/wiring.hpp"

namespace sandglass::aio {
namespace {

constexpr Duration idle_check_period = 60s;
constexpr Duration join_timeout = 5s;

/// A background thread that does something at a fixed pause.
class Ticker {
 public:
  void start(Runtime& runtime, std::string_view function, Duration pause, std::function<void()> tick) {
    started_ = true;
    const auto loop = [this, &runtime, function, pause, work = std::move(tick)] {
      const Frame frame{runtime, function};
      while (!stop_.wait(runtime, {.timeout = pause, .wakes_at_death = true})) work();
      if (stop_.is_set()) ended_.set(runtime);
    };
    runtime.spawn(loop, {});
  }

  void stop(Runtime& runtime) {
    stop_.set(runtime);
    if (started_) ended_.wait(runtime, {.timeout = join_timeout});
  }

 private:
  bool started_ = false;
  Signal stop_;
  Signal ended_;
};

class Provider final : public SandboxProvider {
 public:
  Provider(const Services& services, const Scenario& scenario, std::string_view gateway)
      : env_(services, scenario),
        on_docker_(scenario.backend == Backend::Docker),
        leases_(env_, pool_, gateway),
        backend_(on_docker_ ? make_docker_backend(env_, pool_) : make_provisioner_backend(env_, pool_)) {}

  void start() override {
    const Frame frame{env_.runtime, "__init__"};
    const Settings& settings = env_.settings;
    env_.log("INFO", "Sandbox ownership store: {}", settings.redis ? "redis" : "memory");
    env_.log("INFO", "Using {}",
             on_docker_ ? "local container sandbox backend" : "remote sandbox backend with provisioner");
    reaper_.adopt_orphans();
    const bool reaps = settings.idle_timeout > 0s;
    if (reaps || env_.has(Guard::IndependentRenewal)) {
      env_.log("INFO", "Started sandbox ownership renewal thread (interval: {:.1f}s, ttl: {:.1f}s)",
               to_seconds(settings.renewal_interval), to_seconds(settings.lease));
      renewal_.start(env_.runtime, "_lease_renewal_loop", env_.settings.renewal_interval,
                     [this] { renew(); });
    }
    if (!reaps) return;
    env_.log("INFO", "Started warm-pool idle checker thread (timeout: {}s)", settings.idle_timeout / 1s);
    idle_checker_.start(env_.runtime, "_idle_checker_loop", idle_check_period, [this] {
      const Frame cleaning{env_.runtime, "_cleanup_idle_resources"};
      reaper_.adopt_orphans();
      reaper_.reap_idle();
    });
  }

  bool uses_thread_data_mounts() override {
    const auto setting = env_.config.find("thread_data_mounts");
    return setting == env_.config.end() ? on_docker_ : setting->second == ConfigValue{true};
  }

  Outcome<std::string> acquire(const Tenant& tenant, AcquireMode mode) override {
    return acquirer_.acquire(tenant, mode);
  }

  std::shared_ptr<SandboxHandle> get(const std::string& sandbox_id) override {
    env_.critical_section();
    Slot& slot = pool_.slot(sandbox_id);
    if (!slot.active) return nullptr;
    slot.active->last_activity = env_.runtime.wall_clock();
    leases_.users().count(slot);
    return slot.active->client;
  }

  // Upstream does not count users: the first to release parks the sandbox and closes the client for all.
  std::optional<Failure> release(const std::string& sandbox_id) override {
    const Frame frame{env_.runtime, "release"};
    Slot& slot = pool_.slot(sandbox_id);
    leases_.users().leave(slot);
    env_.critical_section();
    if (leases_.users().any_here(slot)) return std::nullopt;
    if (const auto active = pool_.take_active(slot)) {
      if (!slot.warm) pool_.park(slot, {active->info, active->tenant, env_.runtime.wall_clock()});
      active->client->close();
      leases_.refresh_or_forget(slot, true);
    }
    env_.log("INFO", "Released sandbox {} to warm pool (container still running)", sandbox_id);
    return std::nullopt;
  }

  void shutdown() override {
    const Frame frame{env_.runtime, "shutdown"};
    env_.critical_section();
    const std::vector<Slot*> active = pool_.active();
    std::vector<SandboxBackend::Running> warm;
    while (!pool_.warm().empty()) {
      Slot& slot = *pool_.warm().front();
      warm.push_back({&slot, pool_.take_warm(slot)->info});
    }
    idle_checker_.stop(env_.runtime);
    renewal_.stop(env_.runtime);
    env_.log("INFO", "Shutting down {} active + {} warm-pool sandbox(es)", active.size(), warm.size());
    for (Slot* slot : active) {
      const Frame destroying{env_.runtime, "destroy"};
      teardown_.destroy_tracked(*slot, Teardown::Only::Always);
    }
    for (const auto& [slot, info] : warm) teardown_.destroy_warm(*slot, info, Teardown::Only::Always);
    if (!env_.settings.redis) env_.runtime.checkpoint();  // The memory store takes its lock to close.
  }

  AgentRuntime* agent_runtime() override { return &wiring_; }

 private:
  void renew() {
    const Frame frame{env_.runtime, "_renew_owned_leases"};
    env_.critical_section();
    to_renew_ = pool_.active();
    if (env_.has(Guard::WarmRenewal))
      to_renew_.insert(to_renew_.end(), pool_.warm().begin(), pool_.warm().end());
    for (Slot* slot : to_renew_) {
      leases_.users().renew(*slot);
      leases_.refresh_or_forget(*slot);
    }
  }

  Environment env_;
  bool on_docker_;
  Pool pool_{env_};
  Leases leases_;
  std::unique_ptr<SandboxBackend> backend_;
  Teardown teardown_{env_, pool_, leases_, *backend_};
  Handover handover_{env_, pool_, leases_, *backend_, teardown_};
  Acquirer acquirer_{env_, pool_, *backend_, teardown_, handover_, leases_.users()};
  Reaper reaper_{env_, pool_, leases_, *backend_, teardown_};
  Wiring wiring_{env_, *this};
  Ticker renewal_;
  Ticker idle_checker_;
  std::vector<Slot*> to_renew_;
};

}  // namespace

std::unique_ptr<SandboxProvider> make_provider(const Services& services, const Scenario& scenario,
                                               std::string_view gateway) {
  return std::make_unique<Provider>(services, scenario, gateway);
}

}  // namespace sandglass::aio
