#include "model/trace/content.hpp"
#include "providers/deer_flow/application.hpp"

// The settings and callers that each profile draws for deer-flow.
namespace sandglass::deer_flow {
namespace {

void draw_download(Step& step, Rng& rng) {
  constexpr int64_t chunk = Content::chunk_size;
  step.action = Action::Download;
  step.size = rng.pick<int64_t>({0, 1000, chunk, 2 * chunk + 1, 3 * chunk, 101 * chunk});
  if (rng.one_in(8)) step.path = rng.pick({"/etc/passwd", "/mnt/user-data/../../etc/passwd"});
}

void draw_config(const Campaign& campaign, size_t gateways, Scenario& scenario, Rng& rng) {
  Config& config = scenario.config;
  const ProviderInfo& provider = *scenario.provider;
  const bool hostile = campaign.profile == Profile::Hostile;
  const auto draw = [&](std::string_view key, std::initializer_list<double> values) {
    draw_setting(config, key, values, rng);
  };
  if (scenario.backend == Backend::Host) return;
  draw("replicas", {-1, -1, 1, 1, 2});
  draw("idle_timeout", {-1, -1, -1, -1, 60, 120, 120, 300, 300, 0});
  if (provider.name == "tenki") draw("max_duration", {-1, 300, 1800});
  if (provider.name == "boxlite") draw("health_check_skip_seconds", {-1, -1, 30});
  if (provider.has(Trait::HardCapacity) && rng.one_in(3)) {
    config.emplace("overflow_policy", rng.pick({"reject", "burst"}));
    config.emplace("burst_limit", 1.0);
  }
  if (!provider.has(Trait::SharesLeases)) return;
  // Upstream supports the memory store for a single gateway only.
  const bool memory = gateways == 1 && rng.one_in(2) && campaign.only_faults.empty();
  config.emplace(store_key, memory ? "memory" : "redis");
  // Steady keeps the default lease, which outlasts the slowest stop that a client waits for.
  if (campaign.profile != Profile::Steady) {
    draw("ownership.renewal_interval_seconds", {-1, -1, -1, -1, -1, 15});
    draw("ownership.ttl_multiplier", {-1, -1, -1, 2});
  }
  if (campaign.profile != Profile::Steady && scenario.backend == Backend::Docker &&
      rng.one_in(hostile ? 2 : 4))
    config.emplace("thread_data_mounts", false);
  // As under deer-flow's Compose file. It is drawn aside, so that a seed gives the same callers either way.
  if (scenario.backend == Backend::Docker && !provider.has(Trait::Adapter) && Rng{rng.peek()}.one_in(3))
    config.emplace(own_network_key, true);
  if (scenario.backend != Backend::Provisioner) return;
  if (rng.one_in(3)) config.emplace(service_type_key, "NodePort");
  if (rng.one_in(3)) config.emplace(shared_home_key, false);
  if (has_cluster(scenario) && rng.one_in(6)) config.emplace(host_paths_key, true);
}

void draw_tight_config(const Campaign& campaign, size_t gateways, Scenario& scenario, Rng& rng) {
  Config& config = scenario.config;
  if (scenario.backend != Backend::Host) {
    if (!rng.one_in(4)) config.emplace("replicas", 1.0);
    if (!rng.one_in(8))
      config.emplace("idle_timeout", rng.pick({60.0, 60.0, 60.0, 120.0, 120.0, 300.0, 0.0}));
  }
  if (scenario.backend == Backend::Provisioner && rng.one_in(3)) config.emplace(shared_home_key, false);
  draw_config(campaign, gateways, scenario, rng);
  // Steady keeps the default lease.
  if (scenario.provider->has(Trait::SharesLeases) && campaign.profile != Profile::Steady && rng.one_in(2))
    config.emplace("ownership.ttl_multiplier", 2.0);
}

/// The gateway's runs are async, and one conversation never has two at once.
void adapt_mix(WorkloadMix& workload, const Campaign& campaign, Rng& rng) {
  workload.async = true;
  workload.overlap = false;
  if (campaign.profile == Profile::Steady) return;
  workload.subagents = rng.one_in(2);
  workload.uploads = rng.one_in(2);
  workload.cancels = rng.one_in(2);
}

/// The ways in which a run ends other than by its last hook, or has nothing to do with its sandbox.
void draw_ending(Step& step, Rng& rng) {
  if (rng.one_in(6)) {
    step.cancel_after = rng.spread(10ms, *step.lasts + 10s);
    step.rollback = Rng{rng.peek()}.one_in(3);
  } else if (rng.one_in(12)) {
    step.fails = true;
  } else if (!step.subagents && rng.one_in(12)) {
    step.no_tools = true;
  }
}

bool has_agent_runtime(const Scenario& scenario) {
  return !scenario.provider->has(Trait::Adapter);
}

/// Otherwise the thread's file lock makes a turn wait for an upload's acquire, on whichever gateway.
bool has_no_shared_lock(const Scenario& scenario) {
  return has_agent_runtime(scenario) && !Deployment{scenario}.shares_disk;
}

/// Some conversations are one user's, and some another's. One that the scenario has keeps its user.
void set_user(Step& step, const Scenario& scenario) {
  step.user = user_of(step.thread, scenario).value_or(step.thread == "t2" || step.thread == "t4" ? "u2" : "");
}

}  // namespace

void draw_work(Step& step, const Scenario& scenario, Profile /*profile*/, const WorkloadMix& workload,
               Rng& rng) {
  set_user(step, scenario);
  step.action = Action::Turn;
  step.queued = !workload.overlap;
  if (workload.uploads && rng.one_in(4)) {
    step.action = Action::Upload;
    step.retry = rng.one_in(2);
    if (has_agent_runtime(scenario)) step.queued = rng.one_in(2);
    step.beside = !step.queued && has_no_shared_lock(scenario);
    return;
  }
  if (workload.downloads && rng.one_in(4)) return draw_download(step, rng);
  if (rng.one_in(24)) {
    const Duration configured = Settings{scenario.config, *scenario.provider}.idle_timeout;
    const Duration idle_timeout = configured > 0s ? std::min<Duration>(configured, 10min) : 10min;
    step.lasts = rng.between(idle_timeout, 2 * idle_timeout);
  } else {
    step.lasts = rng.spread(2s, 120s);
  }
  if (workload.subagents && rng.one_in(4)) step.subagents = rng.between(1, 3);
  if (workload.long_calls && rng.one_in(6)) {
    step.takes = rng.between(20s, 9min);
    *step.lasts += *step.takes;
  }
  step.async = workload.async;
  step.files = workload.file_tools && has_agent_runtime(scenario) && rng.one_in(4);
  if (workload.cancels && has_agent_runtime(scenario)) return draw_ending(step, rng);
  if (workload.async && workload.cancels && rng.one_in(6)) step.cancel_after = rng.spread(10ms, 10s);
}

// A short scenario has few callers, so uploads get a larger share of them than in an hour.
void draw_short_work(Step& step, const Scenario& scenario, Profile profile, const WorkloadMix& workload,
                     Rng& rng) {
  set_user(step, scenario);
  WorkloadMix with_uploads = workload;
  // An upload reaches a sandbox only where thread data is not mounted.
  const bool may_upload = profile == Profile::Hostile || (has_agent_runtime(scenario) && workload.uploads);
  with_uploads.uploads =
      may_upload && (scenario.backend != Backend::Docker || scenario.config.contains("thread_data_mounts"));
  if (with_uploads.uploads && rng.one_in(3)) {
    step.action = Action::Upload;
    step.beside = has_no_shared_lock(scenario);
  } else {
    draw_work(step, scenario, profile, with_uploads, rng);
  }
}

bool may_use(const Config& config, std::string_view service) {
  return service != "redis" || text_or(config, store_key, "redis") == "redis";
}

constexpr std::array passed{PassedSetting{service_type_key, "SANDBOX_SERVICE_TYPE", "NodePort"}};
constexpr Draws draws{draw_config, draw_tight_config, draw_work, draw_short_work, may_use, adapt_mix, passed};

}  // namespace sandglass::deer_flow
