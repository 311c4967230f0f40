#include <set>

#include "model/basics/names.hpp"
#include "model/scenario/step_fields.hpp"
#include "scenarios/shrink/shrinker.hpp"
#include "sim/run/callers.hpp"

// Fewer faults, threads, gateways, steps and options.
namespace sandglass {
namespace {

template <class Unwanted>
bool try_without(ShrinkState& state, Unwanted unwanted) {
  return state.try_change([&](Scenario& scenario) {
    std::erase_if(scenario.steps, unwanted);
    drop_dangling_steps(scenario);
  });
}

std::set<std::string> names_in(const ShrinkState& state, std::string Step::*role) {
  std::set<std::string> names;
  for (const Step& step : state.scenario().steps) names.insert(step.*role);
  names.erase("");
  return names;
}

/// Most races need only the last minutes of an hour, and every later candidate is the cheaper for it.
void keep_last_minutes(ShrinkState& state) {
  for (const Duration window : {2min, 6min, 15min}) {
    // Whole minutes keep each step's place among the providers' periodic checks.
    const Duration cut = std::chrono::floor<std::chrono::minutes>(state.violated_at() - Time{window});
    if (cut < window) return;
    const auto keep = [&](Scenario& scenario) {
      std::erase_if(scenario.steps, [&](const Step& step) { return !step.when && step.at < Time{cut}; });
      for (Step& step : scenario.steps) step.at = std::max(step.at - cut, Time{});
      drop_dangling_steps(scenario);
    };
    if (state.try_change(keep)) return;
  }
}

void drop_groups(ShrinkState& state) {
  try_without(state, [&](const Step& step) { return step.at > state.violated_at(); });
  state.try_change([&](Scenario& scenario) {
    int erased = 0;
    for (const StepId id : state.never_came())
      scenario.steps.erase(scenario.steps.begin() + id.value() - erased++);
    drop_dangling_steps(scenario);
  });
  keep_last_minutes(state);
  try_without(state, [](const Step& step) { return is_fault(step.action); });
  for (const std::string& fault : faults_in(state.scenario())) {
    try_without(state, [&](const Step& step) { return info(step.action).name == fault; });
  }
  for (const auto role : {&Step::thread, &Step::on}) {
    for (const std::string& name : names_in(state, role)) {
      try_without(state, [&](const Step& step) { return step.*role == name; });
    }
  }
}

void drop_steps(ShrinkState& state) {
  remove_in_chunks([&] { return state.scenario().steps.size(); },
                   [&](size_t from, size_t to) {
                     return state.try_change([&](Scenario& scenario) {
                       const auto first = scenario.steps.begin();
                       scenario.steps.erase(first + static_cast<long>(from), first + static_cast<long>(to));
                       drop_dangling_steps(scenario);
                     });
                   });
}

void merge_names(ShrinkState& state, std::string Step::*role) {
  for (const std::string& merged : names_in(state, role)) {
    for (const std::string& kept : names_in(state, role)) {
      const auto merge = [&](Scenario& scenario) {
        std::erase_if(scenario.steps,
                      [&](const Step& step) { return step.action == Action::Start && step.*role == merged; });
        const auto other = std::ranges::find_if(
            scenario.steps, [&](const Step& step) { return is_work(step.action) && step.thread == kept; });
        for (Step& step : scenario.steps) {
          if (is_work(step.action) && step.thread == merged && other != scenario.steps.end())
            step.user = other->user;
          if (step.*role == merged) step.*role = kept;
          if (!step.when) continue;
          std::string& awaited = role == &Step::on ? step.when->on : step.when->thread;
          if (awaited == merged) awaited = kept;
        }
      };
      if (kept != merged && state.try_change(merge)) break;
    }
  }
}

/// A restart often matters only because the gateway starts late, which is no fault.
void start_late_instead_of_restarting(ShrinkState& state) {
  const Trace& trace = state.rerun();
  std::vector<Step> starts;
  for (const Event& event : trace.events) {
    const auto* change = event.as<event::GatewayChanged>();
    if (change == nullptr || change->state != GatewayState::Starting || event.at == Time{}) continue;
    if (event.at > state.violated_at()) break;
    starts.push_back({.at = event.at, .action = Action::Start, .on = std::string{trace.name(event.gateway)}});
  }
  for (const Step& start : starts) {
    state.try_change([&](Scenario& scenario) {
      const auto restarts = std::erase_if(scenario.steps, [&](const Step& step) {
        return (step.action == Action::Crash || step.action == Action::Shutdown) && step.on == start.on &&
               step.at <= start.at;
      });
      if (restarts == 0) return;
      std::erase_if(scenario.steps,
                    [&](const Step& step) { return step.action == Action::Start && step.on == start.on; });
      scenario.steps.push_back(start);
    });
  }
}

void drop_options(ShrinkState& state) {
  for (size_t index = 0; index < state.scenario().steps.size(); ++index) {
    for (const StepField& field : step_fields) {
      const Step& step = state.scenario().steps[index];
      const bool needed = field.field == Field::Queued || field.field == Field::User ||
                          field.field == Field::Tree || step.action == Action::Suspend;
      if (needed || !is_set(step, field) || !info(step.action).optional.contains(field.field)) {
        continue;
      }
      state.try_change([&](Scenario& scenario) {
        unset(scenario.steps[index], field);
        if (field.field == Field::Async) scenario.steps[index].cancel_after.reset();
      });
    }
    state.try_change([&](Scenario& scenario) { scenario.steps[index].within.reset(); });
    state.try_change([&](Scenario& scenario) { scenario.steps[index].after.reset(); });
    state.try_change([&](Scenario& scenario) {
      Step& step = scenario.steps[index];
      if (!is_work(step.action)) return;
      const ActionInfo& plain_work = scenario.provider->application->callers.steps.front();
      // An application may allow other work beside a conversation's run, but not a second run.
      step.queued = step.queued || step.action != plain_work.action;
      step.action = plain_work.action;
      for (const StepField& field : step_fields) {
        if (!plain_work.takes(field.field)) unset(step, field);
      }
    });
  }
}

}  // namespace

void shrink_structure(ShrinkState& state) {
  drop_groups(state);
  // All at once, since a conversation is known by its name and its user.
  state.try_change([](Scenario& scenario) {
    for (Step& step : scenario.steps) step.user.clear();
  });
  // The default choices do not shift when a step goes, so more steps can go.
  if (state.scenario().choices->seed)
    state.try_change([](Scenario& scenario) { scenario.choices.emplace(); });
  drop_steps(state);
  start_late_instead_of_restarting(state);
  merge_names(state, &Step::on);
  merge_names(state, &Step::thread);
  drop_options(state);
}

}  // namespace sandglass
