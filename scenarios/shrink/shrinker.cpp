#include "scenarios/shrink/shrinker.hpp"

#include <fmt/core.h>

#include <map>

#include "model/basics/names.hpp"
#include "scenarios/format/config_format.hpp"
#include "sim/run/callers.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

constexpr int most_runs = 1500;
constexpr int most_light_runs = 120;
/// Real code makes some 5,000 events a second.
constexpr int64_t most_events = 80'000;
constexpr int64_t most_light_events = 10'000;
constexpr int most_rounds = 4;

/// Writes down what the run did anyway: the real start of each queued caller, and its follow-ups as steps.
void make_timing_explicit(ShrinkState& state) {
  Scenario timed = state.scenario();
  std::vector<Step> follow_ups;
  const Trace& trace = state.rerun();
  const ActionInfo& plain_work = timed.provider->application->callers.steps.front();
  for (const Event& event : trace.events) {
    const auto* began = event.as<event::CallerBegan>();
    if (began == nullptr || began->kind == CallerKind::Subagent || event.at > state.violated_at()) continue;
    if (began->step) {
      Step& step = timed.steps[began->step.index()];
      if (!step.when) step.at = event.at;
      continue;
    }
    const Tenant& tenant = trace.threads[began->thread.index()];
    follow_ups.push_back({.at = event.at,
                          .action = plain_work.action,
                          .on = std::string{trace.name(event.gateway)},
                          .thread = tenant.name,
                          .user = tenant.user_id == "default" ? "" : tenant.user_id,
                          .queued = plain_work.takes(Field::Queued)});
  }
  state.consider(std::move(timed), false);
  state.try_change([&](Scenario& scenario) {
    scenario.steps.insert(scenario.steps.end(), follow_ups.begin(), follow_ups.end());
  });
}

/// A time is easier to read than a trigger, and comes on any revision. A trigger stays where only it will do.
void replace_triggers_with_times(ShrinkState& state) {
  for (size_t index = state.scenario().steps.size(); index-- > 0;) {
    const Step step = state.scenario().steps[index];
    if (!step.when || step.action == Action::Suspend) continue;
    const std::vector<Event>& events = state.rerun().events;
    const auto began = std::ranges::find_if(events, [&](const Event& event) {
      const auto* caller = event.as<event::CallerBegan>();
      const auto* fault = event.as<event::FaultStruck>();
      return (caller != nullptr ? caller->step : fault != nullptr ? fault->step : StepId{}) == StepId{index};
    });
    if (began == events.end()) continue;
    const Time at = std::chrono::ceil<std::chrono::duration<int64_t, std::deci>>(began->at + 1us);
    state.try_change([&](Scenario& scenario) {
      Step& timed = scenario.steps[index];
      timed.at = at;
      timed.when.reset();
      timed.after = timed.within = std::nullopt;
    });
  }
}

void shrink_config(ShrinkState& state, const Config& pinned) {
  const Config drawn = state.scenario().config;
  for (const auto& setting : drawn) {
    if (setting.first == state.scenario().provider->application->config.essential_key ||
        pinned.contains(setting.first))
      continue;
    state.try_change([&](Scenario& scenario) { scenario.config.erase(setting.first); });
  }
  state.try_change([](Scenario& scenario) { scenario.caller = 0; });
}

bool is_generated_name(const std::string& name) {
  const bool thread = name.size() == 2 && name[0] == 't' && name[1] >= '1' && name[1] <= '9';
  return thread || (name.size() == 1 && name[0] >= 'A' && name[0] <= 'Z');
}

/// A, B, C and t1, t2, t3 in order of appearance. Names that a user chose are left alone.
void rename_in_order(Scenario& scenario) {
  std::map<std::string, std::string> names{{"", ""}};
  size_t gateways = 0;
  int threads = 0;
  for (const Step& step : scenario.steps) {
    if (!names.contains(step.on)) names[step.on] = gateway_name(gateways++);
    if (!names.contains(step.thread)) names[step.thread] = fmt::format("t{}", ++threads);
  }
  for (const auto& [old_name, new_name] : names) {
    if (!old_name.empty() && !is_generated_name(old_name)) return;
  }
  for (Step& step : scenario.steps) {
    step.on = names[step.on];
    step.thread = names[step.thread];
    if (!step.when) continue;
    step.when->on = names[step.when->on];
    step.when->thread = names[step.when->thread];
  }
  Pins renamed;
  for (const auto& [key, value] : scenario.choices->pins)
    renamed[{names[key.owner], key.choice, key.use}] = value;
  scenario.choices->pins = std::move(renamed);
}

/// `queued` is what keeps a thread's callers apart, so it goes only where it changes nothing.
void drop_idle_queueing(ShrinkState& state) {
  state.rerun();
  for (size_t index = 0; index < state.scenario().steps.size(); ++index) {
    Scenario candidate = state.scenario();
    candidate.steps[index].queued = false;
    state.consider(std::move(candidate), true);
  }
}

}  // namespace

std::optional<Scenario> shrink(Simulator& simulator, const Invariant& invariant, const Site& site,
                               Scenario scenario, const Config& pinned, Condition also, Effort effort) {
  const int budget = effort == Effort::Light ? most_light_runs : most_runs;
  ShrinkState state{simulator, invariant, site, std::move(scenario), budget, std::move(also)};
  if (!state.reproduces()) return std::nullopt;
  if (effort != Effort::Full) state.limit_events(effort == Effort::Light ? most_light_events : most_events);
  if (!invariant.needs_quiet) make_timing_explicit(state);
  for (int round = 0; round < most_rounds; ++round) {
    const int before = state.improvements();
    shrink_structure(state);
    if (round == 0) replace_triggers_with_times(state);
    shrink_choices(state);
    shrink_config(state, pinned);
    if (effort == Effort::Light) break;
    if (round > 0 && state.improvements() == before) break;
    shrink_times(state);
  }
  state.try_change(rename_in_order);
  drop_idle_queueing(state);
  return state.scenario();
}

}  // namespace sandglass
