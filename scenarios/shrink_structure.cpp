#include <set>

#include "model/names.hpp"
#include "scenarios/shrinker.hpp"
#include "scenarios/step_fields.hpp"

// Fewer faults, threads, gateways, steps and options.
namespace sandglass {
namespace {

template <class Unwanted>
bool try_without(Witness& witness, Unwanted unwanted) {
  return witness.try_change([&](Scenario& scenario) {
    std::erase_if(scenario.steps, unwanted);
    drop_dangling_steps(scenario);
  });
}

std::set<std::string> names_in(const Witness& witness, std::string Step::*role) {
  std::set<std::string> names;
  for (const Step& step : witness.scenario().steps) names.insert(step.*role);
  names.erase("");
  return names;
}

/// Most races need only the last minutes of an hour, and every later candidate is the cheaper for it.
void keep_last_minutes(Witness& witness) {
  for (const Duration window : {2min, 6min, 15min}) {
    // Whole minutes keep each step's place among the providers' periodic checks.
    const Duration cut = std::chrono::floor<std::chrono::minutes>(witness.violated_at() - Time{window});
    if (cut < window) return;
    const auto keep = [&](Scenario& scenario) {
      std::erase_if(scenario.steps, [&](const Step& step) { return !step.when && step.at < Time{cut}; });
      for (Step& step : scenario.steps) step.at = std::max(step.at - cut, Time{});
      drop_dangling_steps(scenario);
    };
    if (witness.try_change(keep)) return;
  }
}

void drop_groups(Witness& witness) {
  try_without(witness, [&](const Step& step) { return step.at > witness.violated_at(); });
  witness.try_change([&](Scenario& scenario) {
    int erased = 0;
    for (const StepId id : witness.never_came())
      scenario.steps.erase(scenario.steps.begin() + id.value() - erased++);
    drop_dangling_steps(scenario);
  });
  keep_last_minutes(witness);
  try_without(witness, [](const Step& step) { return is_fault(step.action); });
  for (const std::string& fault : faults_in(witness.scenario())) {
    try_without(witness, [&](const Step& step) { return info(step.action).name == fault; });
  }
  for (const auto role : {&Step::thread, &Step::on}) {
    for (const std::string& name : names_in(witness, role)) {
      try_without(witness, [&](const Step& step) { return step.*role == name; });
    }
  }
}

void drop_steps(Witness& witness) {
  remove_in_chunks([&] { return witness.scenario().steps.size(); },
                   [&](size_t from, size_t to) {
                     return witness.try_change([&](Scenario& scenario) {
                       const auto first = scenario.steps.begin();
                       scenario.steps.erase(first + static_cast<long>(from), first + static_cast<long>(to));
                       drop_dangling_steps(scenario);
                     });
                   });
}

void merge_names(Witness& witness, std::string Step::*role) {
  for (const std::string& merged : names_in(witness, role)) {
    for (const std::string& kept : names_in(witness, role)) {
      const auto merge = [&](Scenario& scenario) {
        std::erase_if(scenario.steps,
                      [&](const Step& step) { return step.action == Action::Start && step.*role == merged; });
        for (Step& step : scenario.steps) {
          if (step.*role == merged) step.*role = kept;
          if (!step.when) continue;
          std::string& awaited = role == &Step::on ? step.when->on : step.when->thread;
          if (awaited == merged) awaited = kept;
        }
      };
      if (kept != merged && witness.try_change(merge)) break;
    }
  }
}

/// A restart often matters only because the gateway starts late, which is no fault.
void start_late_instead_of_restarting(Witness& witness) {
  const Trace& trace = witness.rerun();
  std::vector<Step> starts;
  for (const Event& event : trace.events) {
    const auto* change = event.as<event::GatewayChanged>();
    if (change == nullptr || change->state != GatewayState::Starting || event.at == Time{}) continue;
    if (event.at > witness.violated_at()) break;
    starts.push_back({.at = event.at, .action = Action::Start, .on = std::string{trace.name(event.gateway)}});
  }
  for (const Step& start : starts) {
    witness.try_change([&](Scenario& scenario) {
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

void drop_options(Witness& witness) {
  for (size_t index = 0; index < witness.scenario().steps.size(); ++index) {
    for (const StepField& field : step_fields) {
      const Step& step = witness.scenario().steps[index];
      const bool needed = field.field == Field::Queued || step.action == Action::Suspend;
      if (needed || !is_set(step, field) || !info(step.action).optional.contains(field.field)) {
        continue;
      }
      witness.try_change([&](Scenario& scenario) {
        unset(scenario.steps[index], field);
        if (field.field == Field::Async) scenario.steps[index].cancel_after.reset();
      });
    }
    witness.try_change([&](Scenario& scenario) { scenario.steps[index].within.reset(); });
    witness.try_change([&](Scenario& scenario) { scenario.steps[index].after.reset(); });
    witness.try_change([&](Scenario& scenario) {
      Step& step = scenario.steps[index];
      if (step.action != Action::Upload && step.action != Action::Download) return;
      step.action = Action::Turn;
      step.retry = false;
      step.size.reset();
      step.path.clear();
    });
  }
}

}  // namespace

void shrink_structure(Witness& witness) {
  drop_groups(witness);
  // The usual choices do not shift when a step goes, so more steps can go.
  if (witness.scenario().choices->seed)
    witness.try_change([](Scenario& scenario) { scenario.choices.emplace(); });
  drop_steps(witness);
  start_late_instead_of_restarting(witness);
  merge_names(witness, &Step::on);
  merge_names(witness, &Step::thread);
  drop_options(witness);
}

}  // namespace sandglass
