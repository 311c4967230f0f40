#include "scenarios/search/short_scenarios.hpp"
#include "scenarios/search/odds.hpp"

#include <algorithm>
#include <set>

#include "model/catalog/adapter_outline.hpp"

namespace sandglass {
namespace {

constexpr int64_t thread_count = 3;
/// Every gateway has started by then.
constexpr Time first_arrival{30s};
constexpr size_t most_threads_in_an_hour = 5;
constexpr int64_t largest_crowd = 66;

}  // namespace

std::string thread_name(int64_t number) {
  return "t" + std::to_string(number);
}

size_t length_of(const Scenario& scenario) {
  std::set<std::string_view> threads;
  for (const Step& step : scenario.steps) {
    if (is_work(step.action)) threads.insert(step.thread);
  }
  const size_t crowd = std::clamp<size_t>(threads.size(), most_threads_in_an_hour, largest_crowd);
  return scenario.steps.size() - (crowd - most_threads_in_an_hour);
}

bool is_short(const Scenario& scenario) {
  const auto ends_soon = [](const Step& step) { return step.at + step.lasts.value_or(0s) < Time{3h}; };
  return length_of(scenario) <= odds.steered.most_steps && std::ranges::all_of(scenario.steps, ends_soon);
}

Duration all_timers_of(const Scenario& scenario) {
  // A lease lapses, a peer waits as long again, and the sandbox idles. Each waits for a periodic check.
  const Settings settings{scenario.config, *scenario.provider};
  return std::min<Duration>(2 * settings.lease + std::min<Duration>(settings.idle_life(), 10min) + 3min,
                            20min);
}

ShortScenarios::ShortScenarios(const Campaign& campaign, Rng& rng)
    : campaign_(campaign),
      rng_(rng),
      faults_(faults_of(campaign)),
      may_suspend_(std::erase(faults_, Action::Suspend) > 0) {}

Scenario ShortScenarios::draw() {
  workload_ = draw_workload_mix(campaign_.profile, rng_);
  Scenario scenario = campaign_.base;
  const size_t gateways = draw_gateway_count(campaign_, rng_);
  const ProviderInfo& provider = *scenario.provider;
  if (!campaign_.keeps_config) provider.application->draws.tight_config(campaign_, gateways, scenario, rng_);
  // A caller that waited for its thread's others would miss the moment that it is aimed at.
  workload_.overlap = campaign_.profile == Profile::Hostile;
  workload_.file_tools = campaign_.profile == Profile::Hostile && campaign_.steering.any_caller;
  if (const auto adapt = provider.application->draws.adapt_mix) adapt(workload_, campaign_, rng_);

  const Duration timeout = std::clamp<Duration>(Settings{scenario.config, provider}.idle_life(), 1min, 10min);
  // Gateways that start together tick together.
  for (size_t index = 0; index < gateways; ++index)
    scenario.steps.push_back({.at = Time{index == 0 ? 0s : rng_.between(0s, 30s)},
                              .action = Action::Start,
                              .on = gateway_name(index)});
  draw_trees(campaign_, gateways, scenario, rng_);
  Time at = first_arrival;
  for (int64_t count = rng_.happens(odds.short_scenario.many_callers) ? rng_.between(5, 9)
                                                                      : rng_.between(2, 3);
       count > 0; --count) {
    const std::string gateway = any_gateway(scenario);
    scenario.steps.push_back(caller(scenario, {.at = at}, gateway, any_thread()));
    at += rng_.happens(odds.short_scenario.idle_gap) ? timeout + rng_.between(0s, 90s) : rng_.spread(2s, 60s);
  }
  scenario.choices.emplace();
  pin_choices(scenario);
  sort_steps(scenario);
  return scenario;
}

Scenario ShortScenarios::draw_with_long_turn() {
  Scenario scenario = draw();
  const auto turn = std::ranges::find_if(scenario.steps, [](const Step& step) {
    return is_work(step.action) && info(step.action).takes(Field::For) && !step.cancel_after;
  });
  if (turn == scenario.steps.end()) return scenario;
  turn->lasts = turn->lasts.value_or(0s) + all_timers_of(scenario);
  return scenario;
}

Scenario ShortScenarios::draw_with_burst() {
  Scenario scenario = draw();
  const Time at = scenario.steps.back().at + rng_.between(0s, 15s);
  for (int64_t count = rng_.between(2, 4); count > 0; --count) {
    const std::string gateway = any_gateway(scenario);
    const Step arrival{.at = at + rng_.between(0ms, 50ms)};
    scenario.steps.push_back(caller(scenario, arrival, gateway, any_thread()));
  }
  for (int64_t count = rng_.between(0, 2); count > 0; --count) {
    const Step near = scenario.steps[rng_.index(scenario.steps.size())];
    const Step timing{.at = near.at + rng_.between(0s, 8s)};
    const std::string gateway = any_gateway(scenario);
    if (auto step = fault(scenario, timing, gateway, near.thread.empty() ? any_thread() : near.thread))
      scenario.steps.push_back(std::move(*step));
  }
  drop_dangling_steps(scenario);
  sort_steps(scenario);
  return scenario;
}

std::optional<Scenario> ShortScenarios::draw_crowd() {
  const auto limit = static_cast<int64_t>(number_or(campaign_.base.config, "replicas", 0));
  if (limit > 0 ? limit < thread_count : !campaign_.base.provider->has(Trait::Adapter)) return std::nullopt;
  // A limit in the code is most often a round number.
  const int64_t callers = std::min((limit > 0 ? limit : rng_.pick({10, 10, 20, 32})) + 2, largest_crowd);
  const bool is_at_once = campaign_.profile != Profile::Steady && rng_.one_in(2);
  const Duration pace = is_at_once ? 200ms : rng_.spread(1s, 8s);
  Scenario scenario = draw_empty();
  for (int64_t index = 0; index < callers; ++index) {
    // The first sandboxes have started, and are idle, before the last callers come.
    const Duration lull = !is_at_once && index >= callers - 2 ? 12s : 0s;
    add_plain_caller(scenario, index * pace + lull, thread_name(1 + index),
                     is_at_once ? std::optional<Duration>{20s} : std::nullopt);
  }
  sort_steps(scenario);
  return scenario;
}

Scenario ShortScenarios::draw_empty() {
  Scenario scenario = draw();
  std::erase_if(scenario.steps, [](const Step& step) { return step.action != Action::Start; });
  return scenario;
}

Step& ShortScenarios::add_plain_caller(Scenario& scenario, Duration after, const std::string& thread,
                                       std::optional<Duration> lasts) {
  // Only its user is drawn.
  const Step drawn = caller(scenario, {.at = first_arrival + after}, gateway_name(0), thread);
  const ActionInfo& work = scenario.provider->application->callers.steps.front();
  Step& step = scenario.steps.emplace_back(Step{.at = drawn.at, .action = work.action});
  std::tie(step.on, step.thread, step.user) = std::tie(drawn.on, drawn.thread, drawn.user);
  step.queued = work.takes(Field::Queued);
  if (work.takes(Field::For)) step.lasts = lasts;
  return step;
}

Step ShortScenarios::caller(const Scenario& scenario, Step step, const std::string& gateway,
                            const std::string& thread) {
  step.on = gateway;
  step.thread = thread;
  scenario.provider->application->draws.short_work(step, scenario, campaign_.profile, workload_, rng_);
  // A turn that ends at once leaves a warm sandbox, and one that goes on is there to be hit.
  if (info(step.action).takes(Field::For) && !step.takes && !step.subagents &&
      rng_.happens(odds.short_scenario.instant_turn))
    step.lasts.reset();
  return step;
}

std::optional<Step> ShortScenarios::fault(const Scenario& scenario, Step step, const std::string& gateway,
                                          const std::string& thread) {
  if (faults_.empty()) return std::nullopt;

  const size_t first = rng_.index(faults_.size());
  step.action =
      faults_[rng_.happens(odds.short_scenario.any_fault) ? first
                                                          : std::min(first, rng_.index(faults_.size()))];
  return with_details(scenario, std::move(step), gateway, thread);
}

std::vector<Action> ShortScenarios::faults_for(Service service) const {
  using enum Effect;
  const EnumSet<Effect> effects = service == Service::Redis ? EnumSet{StoreFailed, LeaseVanished, ReplyLost}
                                  : service == Service::Database ? EnumSet{StoreFailed, ProcessEnded}
                                  : service == Service::Backend
                                      ? EnumSet{BackendFailed, BackendSlow, ReplyLost, SandboxDied}
                                      : EnumSet{SandboxFailed, SandboxDied, BackendSlow};
  std::vector<Action> fitting = faults_;
  std::erase_if(fitting, [&](Action fault) {
    return !effects.contains(fault_of(fault).effect) ||
           info(fault).needs.service == (service == Service::Database ? "redis" : "sqlite");
  });
  return fitting;
}

std::optional<Action> ShortScenarios::fault_for(Service service, bool is_look) {
  std::vector<Action> fitting;
  for (const Action fault : faults_for(service)) {
    // One that lasts can fail any call of its service, and the others only some: of the backend's, mostly
    // a create or a stop.
    const int weight = info(fault).required.contains(Field::For)                ? (is_look ? 12 : 3)
                       : is_look && fault_of(fault).effect == Effect::ReplyLost ? 4
                                                                                : 1;
    fitting.insert(fitting.end(), weight, fault);
  }
  if (fitting.empty()) return std::nullopt;
  return fitting[rng_.index(fitting.size())];
}

std::optional<Step> ShortScenarios::with_details(const Scenario& scenario, Step step,
                                                 const std::string& gateway, const std::string& thread) {
  if (!can_strike(step.action, scenario)) return std::nullopt;
  const ActionInfo& fault = info(step.action);
  if (fault.required.contains(Field::Thread)) step.thread = thread;
  if (fault.required.contains(Field::On)) step.on = gateway;
  if (draw_severity(step, scenario, campaign_.profile, rng_)) step.on = gateway;
  return step;
}

bool ShortScenarios::may_cancel(const Step& caller) const {
  return (campaign_.profile == Profile::Hostile || workload_.cancels) &&
         adapter_outline().has_caller("cancel") && info(caller.action).takes(Field::CancelAfter);
}

void ShortScenarios::maybe_cancel(Step& caller) {
  if (!may_cancel(caller) || !rng_.happens(odds.aim.cancelled)) return;
  caller.async = true;
  caller.cancel_after = rng_.spread(10ms, 3s);
}

// A few pins, and no seed: every other time then stays as it is when a step is added or dropped.
void ShortScenarios::pin_choices(Scenario& scenario) {
  Pins& pins = scenario.choices->pins;
  // With no follow-up in the way, the aftermath shows what the timers do, and that can be aimed at.
  const bool left_alone = !rng_.happens(odds.short_scenario.early_follow_ups);
  for (int64_t number = 1; number <= thread_count; ++number) {
    if (left_alone) pins[{thread_name(number), Choice::LateFollowUp, 1}] = 1;
    for (const Choice choice : {Choice::ReadyTime, Choice::StopTime}) {
      if (rng_.happens(odds.short_scenario.default_time)) continue;
      constexpr int64_t unit = 100'000;
      pins[{thread_name(number), choice, 1}] =
          rng_.between(info(choice).low / unit, info(choice).high / unit) * unit;
    }
  }
  if (rng_.happens(odds.short_scenario.seeded_choices)) scenario.choices->seed = rng_.choice_seed();
}

std::string ShortScenarios::any_gateway(const Scenario& scenario) {
  const auto count = static_cast<size_t>(std::ranges::count(scenario.steps, Action::Start, &Step::action));
  return gateway_name(rng_.index(count));
}

std::string ShortScenarios::any_thread() {
  return thread_name(rng_.pick({1, 1, 1, 2, 2, 3}));
}

}  // namespace sandglass
