#include "scenarios/draws.hpp"

#include <fmt/core.h>

#include "model/content.hpp"

namespace sandglass {
namespace {

void draw_download(Step& step, Dice& dice) {
  constexpr int64_t chunk = Content::chunk_size;
  step.action = Action::Download;
  step.size = dice.pick<int64_t>({0, 1000, chunk, 2 * chunk + 1, 3 * chunk, 101 * chunk});
  if (dice.one_in(8)) step.path = dice.pick({"/etc/passwd", "/mnt/user-data/../../etc/passwd"});
}

void draw_execution(Step& step, bool hostile, Dice& dice) {
  step.action = Action::Execute;
  step.takes = dice.spread(200ms, hostile ? 60s : 15s);
  if (hostile && dice.one_in(3)) step.timeout = dice.pick<Duration>({0s, 5s, 5s, 10s, 120s, 120s});
}

/// How long the provider's client waits for a stop.
Duration stop_timeout(Backend backend) {
  if (backend == Backend::Provisioner) return 15s;
  return backend == Backend::Cloud ? 20s : 120s;
}

}  // namespace

size_t draw_gateway_count(const Campaign& campaign, Dice& dice) {
  const ProviderInfo& provider = *campaign.base.provider;
  int64_t gateways = provider.traits.contains(Trait::SharesLeases) ? dice.pick({1, 2, 2, 2, 2, 2, 3, 3, 3, 3})
                                                                   : dice.between(1, 2);
  // A micro-VM runtime belongs to one process.
  if (campaign.base.backend == Backend::Microvm) gateways = 1;
  return static_cast<size_t>(campaign.gateways > 0 ? campaign.gateways : gateways);
}

void draw_config(const Campaign& campaign, size_t gateways, Scenario& scenario, Dice& dice) {
  Config& config = scenario.config;
  const ProviderInfo& provider = *scenario.provider;
  const bool hostile = campaign.profile == Profile::Hostile;
  // A negative value leaves upstream's default.
  const auto draw = [&](std::string_view key, std::initializer_list<double> values) {
    const double value = dice.pick(values);
    if (value >= 0) config.emplace(key, value);
  };
  if (provider.application == Application::RagFlow) {
    draw(provider.lifetime_key, {-1, -1, 120, 600});
    draw("timeout", {-1, -1, -1, 20});
    if (hostile && dice.one_in(4)) config.emplace("api_key", fmt::format(" {}\n", valid_api_key));
    return;
  }
  if (provider.traits.contains(Trait::OwnSettings)) {
    config.emplace("ownership.type", "redis");
    return;
  }
  if (scenario.backend == Backend::Host) return;
  draw("replicas", {-1, -1, 1, 1, 2});
  draw("idle_timeout", {-1, -1, -1, -1, 60, 120, 120, 300, 300, 0});
  if (provider.name == "tenki") draw("max_duration", {-1, 300, 1800});
  if (provider.name == "boxlite") draw("health_check_skip_seconds", {-1, -1, 30});
  if (provider.traits.contains(Trait::HardCapacity) && dice.one_in(3)) {
    config.emplace("overflow_policy", dice.pick({"reject", "burst"}));
    config.emplace("burst_limit", 1.0);
  }
  if (!provider.traits.contains(Trait::SharesLeases)) return;
  // Upstream supports the memory store for a single gateway only.
  const bool memory = gateways == 1 && dice.one_in(2) && campaign.only_faults.empty();
  config.emplace("ownership.type", memory ? "memory" : "redis");
  // Steady keeps the default lease, which outlasts the slowest stop that a client waits for.
  if (campaign.profile != Profile::Steady) {
    draw("ownership.renewal_interval_seconds", {-1, -1, -1, -1, -1, 15});
    draw("ownership.ttl_multiplier", {-1, -1, -1, 2});
  }
  if (hostile && scenario.backend == Backend::Docker && dice.one_in(2))
    config.emplace("thread_data_mounts", false);
}

Habits draw_habits(Profile profile, Dice& dice) {
  const auto sometimes = [&] { return profile == Profile::Hostile && dice.one_in(3); };
  // Braces order the rolls.
  return {dice.pick<Duration>({4min, 8min, 15min, 25min}),
          sometimes(),
          sometimes(),
          sometimes(),
          sometimes(),
          sometimes(),
          sometimes(),
          sometimes()};
}

void draw_work(Step& step, const Scenario& scenario, Profile profile, const Habits& habits, Dice& dice) {
  if (scenario.provider->application == Application::RagFlow)
    return draw_execution(step, profile == Profile::Hostile, dice);
  step.action = Action::Turn;
  step.queued = !habits.overlap;
  if (habits.uploads && dice.one_in(4)) {
    step.action = Action::Upload;
    step.retry = dice.one_in(2);
    return;
  }
  if (habits.downloads && dice.one_in(4)) return draw_download(step, dice);
  if (dice.one_in(24)) {
    const Duration configured = Settings{scenario.config, *scenario.provider}.idle_timeout;
    const Duration idle_timeout = configured > 0s ? std::min<Duration>(configured, 10min) : 10min;
    step.lasts = dice.between(idle_timeout, 2 * idle_timeout);
  } else {
    step.lasts = dice.spread(2s, 120s);
  }
  if (habits.subagents && dice.one_in(4)) step.subagents = dice.between(1, 3);
  if (habits.long_calls && dice.one_in(6)) {
    step.takes = dice.between(20s, 9min);
    *step.lasts += *step.takes;
  }
  step.async = habits.async;
  if (habits.async && habits.cancels && dice.one_in(6)) step.cancel_after = dice.spread(10ms, 10s);
}

bool draw_severity(Step& step, const Scenario& scenario, Profile profile, Dice& dice) {
  const bool hostile = profile == Profile::Hostile;
  switch (step.action) {
    case Action::Crash:
    case Action::Shutdown: step.lasts = dice.spread(1s, 4min); break;
    case Action::Stall:
      step.lasts = dice.spread(2s, 2min);
      step.takes = longest_stall;
      break;
    case Action::SlowStop: {
      const Duration timeout = stop_timeout(scenario.backend);
      step.takes = dice.between(10s, hostile ? 2 * timeout : timeout - 1s);
      break;
    }
    case Action::SlowStart: step.takes = dice.between(8s, 90s); break;
    case Action::RedisOutage: {
      const Duration lease = std::min<Duration>(Settings{scenario.config, *scenario.provider}.lease, 10min);
      step.lasts = dice.spread(1s, hostile ? 3 * lease : lease * 9 / 10);
      return hostile && dice.one_in(2);
    }
    case Action::Pause: step.lasts = dice.spread(1s, 5min); break;
    case Action::ClockJump: step.by = dice.between(-15min, 15min); break;
    default:
      if (info(step.action).required.contains(Field::For)) step.lasts = dice.spread(1s, 2min);
  }
  return false;
}

}  // namespace sandglass
