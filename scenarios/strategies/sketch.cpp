#include "scenarios/strategies/sketch.hpp"

#include <algorithm>

namespace sandglass {
namespace {

constexpr int64_t thread_count = 3;

std::string thread_name(int64_t number) {
  return "t" + std::to_string(number);
}

}  // namespace

Sketcher::Sketcher(const Campaign& campaign, Dice& dice)
    : campaign_(campaign),
      dice_(dice),
      faults_(faults_of(campaign)),
      may_suspend_(std::erase(faults_, Action::Suspend) > 0) {}

Scenario Sketcher::sketch() {
  habits_ = draw_habits(campaign_.profile, dice_);
  Scenario scenario = campaign_.base;
  const size_t gateways = draw_gateway_count(campaign_, dice_);
  const ProviderInfo& provider = *scenario.provider;
  if (provider.application == Application::DeerFlow && !provider.traits.contains(Trait::OwnSettings) &&
      scenario.backend != Backend::Host) {
    if (!dice_.one_in(4)) scenario.config.emplace("replicas", 1.0);
    if (!dice_.one_in(8))
      scenario.config.emplace("idle_timeout", dice_.pick({60.0, 60.0, 60.0, 120.0, 120.0, 300.0, 0.0}));
  }
  draw_config(campaign_, gateways, scenario, dice_);
  // Steady keeps the default lease.
  const bool leases =
      provider.traits.contains(Trait::SharesLeases) && !provider.traits.contains(Trait::OwnSettings);
  if (leases && campaign_.profile != Profile::Steady && dice_.one_in(2))
    scenario.config.emplace("ownership.ttl_multiplier", 2.0);
  // A caller that waited for its thread's others would miss the moment that it is aimed at.
  habits_.overlap = campaign_.profile == Profile::Hostile;
  // An upload reaches a sandbox only where thread data is not mounted.
  habits_.uploads = campaign_.profile == Profile::Hostile &&
                    (scenario.backend != Backend::Docker || scenario.config.contains("thread_data_mounts"));
  const Duration timeout =
      std::clamp<Duration>(Settings{scenario.config, provider}.idle_timeout, 1min, 10min);
  // Gateways that start together tick together.
  for (size_t index = 0; index < gateways; ++index)
    scenario.steps.push_back({.at = Time{index == 0 ? 0s : dice_.between(0s, 30s)},
                              .action = Action::Start,
                              .on = gateway_name(index)});
  Time at{30s};
  for (int64_t count = dice_.one_in(7) ? dice_.between(5, 9) : dice_.between(2, 3); count > 0; --count) {
    const std::string gateway = any_gateway(scenario);
    scenario.steps.push_back(caller(scenario, {.at = at}, gateway, any_thread()));
    at += dice_.one_in(4) ? timeout + dice_.between(0s, 90s) : dice_.spread(2s, 60s);
  }
  scenario.choices.emplace();
  pin_choices(scenario);
  sort_steps(scenario);
  return scenario;
}

Scenario Sketcher::crowd() {
  Scenario scenario = sketch();
  const Time at = scenario.steps.back().at + dice_.between(0s, 15s);
  for (int64_t count = dice_.between(2, 4); count > 0; --count) {
    const std::string gateway = any_gateway(scenario);
    const Step arrival{.at = at + dice_.between(0ms, 50ms)};
    scenario.steps.push_back(caller(scenario, arrival, gateway, any_thread()));
  }
  for (int64_t count = dice_.between(0, 2); count > 0; --count) {
    const Step near = scenario.steps[dice_.index(scenario.steps.size())];
    const Step timing{.at = near.at + dice_.between(0s, 8s)};
    const std::string gateway = any_gateway(scenario);
    if (auto step = fault(scenario, timing, gateway, near.thread.empty() ? any_thread() : near.thread))
      scenario.steps.push_back(std::move(*step));
  }
  drop_dangling_steps(scenario);
  sort_steps(scenario);
  return scenario;
}

Step Sketcher::caller(const Scenario& scenario, Step step, const std::string& gateway,
                      const std::string& thread) {
  step.on = gateway;
  step.thread = thread;
  // A sketch has few callers, so uploads get a larger share of them than in an hour.
  if (habits_.uploads && dice_.one_in(3)) {
    step.action = Action::Upload;
    return step;
  }
  draw_work(step, scenario, campaign_.profile, habits_, dice_);
  // A turn that ends at once leaves a warm sandbox, and one that goes on is there to be hit.
  if (step.action == Action::Turn && !step.takes && !step.subagents && dice_.one_in(2)) step.lasts.reset();
  return step;
}

std::optional<Step> Sketcher::fault(const Scenario& scenario, Step step, const std::string& gateway,
                                    const std::string& thread) {
  if (faults_.empty()) return std::nullopt;
  // The faults of milder profiles are the likelier ones in life.
  const size_t first = dice_.index(faults_.size());
  step.action = faults_[dice_.one_in(6) ? first : std::min(first, dice_.index(faults_.size()))];
  if (needs_redis(step.action) && text_or(scenario.config, "ownership.type", "") != "redis")
    return std::nullopt;
  const ActionInfo& fault = info(step.action);
  if (fault.required.contains(Field::Thread)) step.thread = thread;
  if (fault.required.contains(Field::On)) step.on = gateway;
  if (draw_severity(step, scenario, campaign_.profile, dice_)) step.on = gateway;
  return step;
}

void Sketcher::maybe_cancel(Step& caller) {
  if (campaign_.profile != Profile::Hostile || caller.action != Action::Turn || !dice_.one_in(4)) return;
  caller.async = true;
  caller.cancel_after = dice_.spread(10ms, 3s);
}

// A few pins, and no seed: every other time then stays as it is when a step is added or dropped.
void Sketcher::pin_choices(Scenario& scenario) {
  Pins& pins = scenario.choices->pins;
  // With no follow-up in the way, the aftermath shows what the timers do, and that can be aimed at.
  const bool left_alone = !dice_.one_in(4);
  for (int64_t number = 1; number <= thread_count; ++number) {
    if (left_alone) pins[{thread_name(number), Choice::LateFollowUp, 1}] = 1;
    for (const Choice choice : {Choice::ReadyTime, Choice::StopTime}) {
      if (dice_.one_in(2)) continue;
      constexpr int64_t unit = 100'000;
      pins[{thread_name(number), choice, 1}] =
          dice_.between(info(choice).low / unit, info(choice).high / unit) * unit;
    }
  }
  if (dice_.one_in(8)) scenario.choices->seed = dice_.choice_seed();
}

std::string Sketcher::any_gateway(const Scenario& scenario) {
  const auto count = static_cast<size_t>(std::ranges::count(scenario.steps, Action::Start, &Step::action));
  return gateway_name(dice_.index(count));
}

std::string Sketcher::any_thread() {
  return thread_name(dice_.pick({1, 1, 1, 2, 2, 3}));
}

}  // namespace sandglass
