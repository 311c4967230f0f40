#include "logs/draft.hpp"

#include <fmt/core.h>

#include "logs/assign_gateways.hpp"
#include "logs/dialect.hpp"
#include "logs/draft/parts.hpp"
#include "logs/evidence.hpp"
#include "logs/mutation.hpp"
#include "scenarios/format/config_format.hpp"
#include "sim/run/callers.hpp"

namespace sandglass {
namespace {

bool tells_of_turns(const Scenario& scenario) {
  return scenario.provider->application->callers.steps.front().action == Action::Turn &&
         !std::ranges::all_of(scenario.log, &std::string::empty, &LogEntry::thread);
}

bool has_ended_before(const Scenario& scenario, Time time) {
  return std::ranges::any_of(scenario.steps, [&](const Step& step) {
    return (step.action == Action::Crash || step.action == Action::Shutdown) && step.at < time &&
           step.at > time - slowest_stop;
  });
}

std::vector<Cue> draft_conversations(Scenario& scenario, std::vector<LogEntry> log,
                                     std::vector<std::string>& notes) {
  assign_gateways(log, scenario);
  Draft draft{scenario, std::move(log), notes};
  draft_gateways(draft);
  draft_turns(draft);
  draft_store_faults(draft);
  // Elsewhere a stop returns before its sandbox has ended. And with no known start of a gateway's timers, a
  // stop's line must serve to find that.
  const bool times_stops =
      scenario.backend == Backend::Docker && (draft.has_table || draft.says(LogEvent::Starts));
  for (const LoggedSandbox& sandbox : draft.sandboxes.all) {
    const std::string& thread = sandbox.thread;
    if (sandbox.launched > Time{}) draft.cues.push_back({Choice::ReadyTime, thread, sandbox.ready});
    if (sandbox.died)
      draft.infer({.at = *sandbox.died, .action = death_in(scenario), .thread = thread}, sandbox.why_dead);
    if (sandbox.stopped && times_stops)
      draft.cues.push_back({Choice::StopTime, thread, *sandbox.stopped - 20ms});
    // A gateway that has ended logs no stop. If it had sent one, that is what ended the sandbox.
    if (sandbox.died && times_stops && has_ended_before(scenario, *sandbox.died))
      draft.cues.push_back({Choice::StopTime, thread, *sandbox.died - 20ms});
    if (sandbox.last_answer) draft.cues.push_back({Choice::ServesFor, thread, *sandbox.last_answer});
  }
  return std::move(draft.cues);
}

}  // namespace

void Draft::infer(Step fault, std::string_view because) {
  fault.at = std::max(fault.at, Time{});
  notes.push_back(fmt::format("inferred {}{} near {}: {}", info(fault.action).name,
                              fault.thread.empty() ? "" : " for " + fault.thread, format_clock(fault.at),
                              because));
  scenario.steps.push_back(std::move(fault));
}

std::vector<Cue> cues_for(const Scenario& imported) {
  if (!imported.log.front().at || !tells_of_turns(imported) || (imported.choices && imported.choices->seed))
    return {};
  std::vector<LogEntry> log = imported.log;
  spread_within_seconds(log);
  Scenario scratch = imported;
  std::vector<std::string> notes;
  return draft_conversations(scratch, std::move(log), notes);
}

void draft_steps(Scenario& scenario, std::vector<std::string>& notes) {
  const ProviderInfo& provider = *scenario.provider;
  if (provider.logs != nullptr) provider.logs->assume_settings(scenario, notes);
  const bool has_turns = tells_of_turns(scenario);
  std::vector<LogEntry> guessed = scenario.log;
  const Duration idle_timeout =
      std::min<Duration>(Settings{scenario.config, *scenario.provider}.idle_timeout, 2h);
  Duration lead = assign_times(guessed, idle_timeout);
  // A pool is filled before it serves, and a gateway's start sets the beat of its timers.
  const bool lacks_starts =
      provider.logs == nullptr && std::ranges::count(guessed, LogEvent::Starts, &LogEntry::event) == 0;
  if (lacks_starts || !has_turns) {
    lead += 2min;
    for (LogEntry& entry : guessed) *entry.at += 2min;
  }
  for (LogEntry& entry : scenario.log) {
    if (entry.at) *entry.at += lead;
  }
  if (has_turns) {
    draft_conversations(scenario, std::move(guessed), notes);
  } else {
    draft_tasks(scenario, guessed);
  }
  for (const std::string& gateway : lacks_starts ? gateways_of(scenario) : std::vector<std::string>{}) {
    const Step first = *std::ranges::find(scenario.steps, gateway, &Step::on);
    if (first.action != Action::Start)
      scenario.steps.push_back(
          {.at = std::min(Time{70s}, first.at - std::min(first.at - Time{}, Duration{1s})),
           .action = Action::Start,
           .on = gateway});
  }
  sort_steps(scenario);
  const std::string_view store = provider.application->config.essential_key;
  const bool shares_store =
      provider.has(Trait::SharesLeases) && (gateways_of(scenario).size() > 1 || provider.has(Trait::Adapter));
  if (shares_store && scenario.config.emplace(store, "redis").second)
    notes.push_back(fmt::format("assumed that {} is redis", store));
}

}  // namespace sandglass
