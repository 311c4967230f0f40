#include "scenarios/strategies/sketch.hpp"

#include "model/names.hpp"

namespace sandglass {
namespace {

constexpr int64_t thread_count = 3;

std::string thread_name(int64_t number) {
  return "t" + std::to_string(number);
}

/// The names behind a run's ids, which go by first mention.
std::string name_of(const Scenario& scenario, ThreadId thread) {
  std::vector<std::string_view> names;
  for (const Step& step : scenario.steps) {
    if (is_work(step.action) && !contains(names, step.thread)) names.push_back(step.thread);
  }
  return thread && thread.index() < names.size() ? std::string{names[thread.index()]} : "";
}

}  // namespace

Sketcher::Sketcher(const Campaign& campaign, Dice& dice)
    : campaign_(campaign),
      dice_(dice),
      faults_(faults_of(campaign)),
      may_suspend_(std::erase(faults_, Action::Suspend) > 0) {}

void Sketcher::draw_swarm() {
  swarm_.clear();
  for (int count = faults_.empty() ? 0 : dice_.pick({0, 1, 1, 2, 2, 3}); count > 0; --count) {
    // The faults of milder profiles are the likelier ones in life.
    const size_t first = dice_.index(faults_.size());
    swarm_.push_back(faults_[dice_.one_in(2) ? first : std::min(first, dice_.index(faults_.size()))]);
  }
  habits_ = draw_habits(campaign_.profile, dice_);
}

Scenario Sketcher::sketch() {
  draw_swarm();
  Scenario scenario = campaign_.base;
  const size_t gateways = draw_gateway_count(campaign_, dice_);
  const ProviderInfo& provider = *scenario.provider;
  if (provider.application == Application::DeerFlow && !provider.traits.contains(Trait::OwnSettings) &&
      scenario.backend != Backend::Host) {
    if (!dice_.one_in(3)) scenario.config.emplace("replicas", 1.0);
    if (!dice_.one_in(4)) scenario.config.emplace("idle_timeout", dice_.pick({60.0, 60.0, 120.0}));
  }
  draw_config(campaign_, gateways, scenario, dice_);
  const Duration timeout =
      std::clamp<Duration>(Settings{scenario.config, provider}.idle_timeout, 1min, 10min);
  // Gateways that start together tick together.
  for (size_t index = 0; index < gateways; ++index)
    scenario.steps.push_back({.at = Time{index == 0 ? 0s : dice_.between(0s, 30s)},
                              .action = Action::Start,
                              .on = gateway_name(index)});
  Time at{30s};
  for (int64_t count = dice_.between(2, 4); count > 0; --count) {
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
  for (size_t count = swarm_.size(); count > 0; --count) {
    const Step near = scenario.steps[dice_.index(scenario.steps.size())];
    const Step fault{.at = near.at + dice_.between(0s, 8s)};
    const std::string gateway = any_gateway(scenario);
    add_fault(scenario, fault, gateway, near.thread.empty() ? any_thread() : near.thread);
  }
  drop_dangling_steps(scenario);
  sort_steps(scenario);
  return scenario;
}

Scenario Sketcher::aim(Scenario scenario, const std::vector<Opening>& openings) {
  const Opening& opening = pick(openings);
  const std::vector<std::string> gateways = gateways_of(scenario);
  const bool has_actor = opening.gateway && opening.gateway.index() < gateways.size();
  const std::string actor = has_actor ? gateways[opening.gateway.index()] : any_gateway(scenario);
  std::string subject = name_of(scenario, opening.thread);
  Step when{.at = opening.at, .when = Cue{opening.moment, has_actor ? actor : "", subject}, .within = 70s};
  if (subject.empty()) subject = any_thread();
  const int64_t place = dice_.between(0, 5);
  if (place == 0) {
    // The locks that lead up to the moment, or follow it.
    when.at = std::max(Time{}, opening.at - dice_.pick<Duration>({0ms, 2ms}));
    when.when = Cue{.moment = Moment::Locks, .on = actor, .nth = dice_.between(1, 4)};
  } else if (place == 1) {
    // The edge of whichever timer fires next on some gateway.
    when.at += dice_.spread(30ms, 60s);
    const std::string gateway = any_gateway(scenario);
    when.when =
        Cue{.moment = dice_.pick({Moment::Locks, Moment::Calls}), .on = gateway, .nth = dice_.between(1, 4)};
  }

  const bool suspends =
      may_suspend_ && opening.moment != Moment::SandboxEnds && dice_.one_in(place <= 1 ? 1 : 4);
  if (suspends) {
    Step& suspension = scenario.steps.emplace_back(when);
    suspension.action = Action::Suspend;
    suspension.lasts = dice_.one_in(4) ? dice_.spread(1ms, longest_stall) : longest_stall;
  }
  Duration delay{};
  for (int count = dice_.pick({1, 1, 2, 2, 3}); count > 0; --count) {
    Step step = when;
    if (dice_.one_in(2))
      delay += suspends && !dice_.one_in(3) ? dice_.spread(1ms, 200ms)
                                            : dice_.spread(100ms, dice_.one_in(4) ? 4min : 30s);
    if (delay > 0s) step.after = delay;
    const std::string gateway =
        dice_.one_in(3) ? when.when->on.empty() ? actor : when.when->on : any_gateway(scenario);
    const std::string thread = dice_.one_in(3) ? any_thread() : subject;
    if (swarm_.empty() || dice_.one_in(2)) {
      scenario.steps.push_back(caller(scenario, std::move(step), gateway, thread));
    } else {
      add_fault(scenario, std::move(step), gateway, thread);
    }
  }
  drop_dangling_steps(scenario);
  sort_steps(scenario);
  return scenario;
}

Step Sketcher::caller(const Scenario& scenario, Step step, const std::string& gateway,
                      const std::string& thread) {
  step.on = gateway;
  step.thread = thread;
  draw_work(step, scenario, campaign_.profile, habits_, dice_);
  // A turn that ends at once leaves a warm sandbox, and one that goes on is there to be hit.
  if (step.action == Action::Turn && !step.takes && !step.subagents && dice_.one_in(2)) step.lasts.reset();
  return step;
}

void Sketcher::add_fault(Scenario& scenario, Step step, const std::string& gateway,
                         const std::string& thread) {
  step.action = swarm_[dice_.index(swarm_.size())];
  if (needs_redis(step.action) && text_or(scenario.config, "ownership.type", "") != "redis") return;
  const ActionInfo& fault = info(step.action);
  if (fault.required.contains(Field::Thread)) step.thread = thread;
  if (fault.required.contains(Field::On)) step.on = gateway;
  if (draw_severity(step, scenario, campaign_.profile, dice_)) step.on = gateway;
  // What waits for the next start or stop must be there before it.
  if ((step.action == Action::SlowStart || step.action == Action::SlowStop) && dice_.one_in(2))
    step = {.at = std::max(Time{}, step.at - 1s), .action = step.action, .takes = step.takes};
  scenario.steps.push_back(std::move(step));
}

// A few pins, and no seed: every other time then stays as it is when a step is added or dropped.
void Sketcher::pin_choices(Scenario& scenario) {
  Pins& pins = scenario.choices->pins;
  for (int64_t number = 1; number <= thread_count; ++number) {
    for (const Choice choice : {Choice::ReadyTime, Choice::StopTime, Choice::LateFollowUp}) {
      if (dice_.one_in(2)) continue;
      const int64_t unit = info(choice).is_duration ? 100'000 : 1;
      pins[{thread_name(number), choice, 1}] =
          dice_.between(info(choice).low / unit, info(choice).high / unit) * unit;
    }
  }
  if (dice_.one_in(8)) scenario.choices->seed = dice_.bits() >> 11U;
}

// Each kind of moment is as likely as any other, however often it comes.
const Opening& Sketcher::pick(const std::vector<Opening>& openings) {
  const auto kind_of = [](const Opening& opening) {
    return opening.takeover ? Moment::Enters : opening.moment;
  };
  std::vector<Moment> kinds;
  for (const Opening& opening : openings) {
    if (!contains(kinds, kind_of(opening))) kinds.push_back(kind_of(opening));
  }
  const Moment kind = kinds[dice_.index(kinds.size())];
  size_t skipped = dice_.index(static_cast<size_t>(std::ranges::count(openings, kind, kind_of)));
  return *std::ranges::find_if(
      openings, [&](const Opening& opening) { return kind_of(opening) == kind && skipped-- == 0; });
}

std::string Sketcher::any_gateway(const Scenario& scenario) {
  const auto count = static_cast<size_t>(std::ranges::count(scenario.steps, Action::Start, &Step::action));
  return gateway_name(dice_.index(count));
}

std::string Sketcher::any_thread() {
  return thread_name(dice_.pick({1, 1, 1, 2, 2, 3}));
}

}  // namespace sandglass
