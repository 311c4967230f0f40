#include <set>

#include "scenarios/logs/mutation.hpp"

namespace sandglass {
namespace {

/// Makes the thread's latest start or stop before `line` shorter by `late`.
template <class Began>
bool retime(const Ledger& ledger, const MatchScore::Pair& pair, Choice choice, Action slowness,
            Scenario& scenario) {
  const Trace& trace = ledger.trace;
  const std::string& thread = scenario.log[pair.entry].thread;
  uint32_t use = 0;
  size_t began = 0;
  for (size_t index = 0; index < pair.line.index(); ++index) {
    const auto* what = trace.events[index].template as<Began>();
    if (what == nullptr || trace.name(ledger[what->incarnation].thread) != thread) continue;
    ++use;
    began = index;
  }
  if (use == 0) return false;
  const ChoiceInfo& kind = info(choice);
  const Duration wanted = std::max(ledger.time_of(pair.line) - trace.events[began].at - pair.late -
                                       (choice == Choice::ReadyTime ? 500ms : 0ms),
                                   Duration{kind.low});
  const auto* fault = trace.events[began - 1].template as<event::FaultStruck>();
  if (fault != nullptr && fault->action == slowness) {
    scenario.steps[fault->step.index()].takes = wanted;
  } else if (wanted > Duration{kind.high} + 1s) {
    scenario.steps.push_back({.at = std::max(Time{}, trace.events[began].at - 1s),
                              .action = slowness,
                              .thread = thread,
                              .takes = wanted});
  } else if (scenario.backend == Backend::Docker || choice == Choice::ReadyTime) {
    scenario.choices->pins[{thread, choice, use}] = std::min(wanted.count(), kind.high);
  }
  return true;
}

Step* step_behind(const Ledger& ledger, EventId line, Scenario& scenario) {
  const CallerId caller = ledger.trace[line].caller;
  const StepId step =
      caller ? std::get<event::CallerBegan>(ledger.trace[ledger[caller].began].what).step : StepId{};
  return step ? &scenario.steps[step.index()] : nullptr;
}

/// A gateway's timers count from its start, which its log may not tell.
bool shift_timers(const Ledger& ledger, const MatchScore::Pair& pair, bool with_peers, Scenario& scenario) {
  const Event& line = ledger.trace[pair.line];
  const auto is_its = [&](const Step& step) { return step.on == ledger.trace.name(line.gateway); };
  const auto start = std::ranges::find_if(scenario.steps, is_its);
  if (line.caller || start == scenario.steps.end() || start->action != Action::Start ||
      std::ranges::count(scenario.log, LogEvent::Starts, &LogEntry::event) > 0)
    return false;
  const Time from = start->at;
  const Time wanted = from - pair.late;
  const auto can_move = [&](const Step& begun) {
    return wanted >= Time{} && std::ranges::none_of(scenario.steps, [&](const Step& step) {
             return step.on == begun.on && &step != &begun && step.at < wanted;
           });
  };
  if (!can_move(*start)) return false;
  // Those that a deployment starts together keep the same beat.
  for (Step& step : scenario.steps) {
    if (&step == &*start || (with_peers && step.action == Action::Start && step.at == from && can_move(step)))
      step.at = wanted;
  }
  return true;
}

bool correct(const Ledger& ledger, const MatchScore::Pair& pair, Rng& rng, Scenario& scenario) {
  const LogEvent event = scenario.log[pair.entry].event;
  if (event == LogEvent::Created)
    return retime<event::Created>(ledger, pair, Choice::ReadyTime, Action::SlowStart, scenario);
  if (event == LogEvent::Stopped && scenario.provider->logs == nullptr &&
      shift_timers(ledger, pair, rng.one_in(2), scenario))
    return true;
  if (event == LogEvent::Stopped)
    return retime<event::StopSent>(ledger, pair, Choice::StopTime, Action::SlowStop, scenario);
  Step* step = step_behind(ledger, pair.line, scenario);
  if (step == nullptr) return false;
  if (event == LogEvent::Released && step->action == Action::Turn) {
    step->lasts = std::max(step->lasts.value_or(0s) - pair.late, Duration{0});
  } else if (event == LogEvent::Released && step->takes) {
    step->takes = std::max<Duration>(*step->takes - pair.late, 1ms);
  } else if (event == LogEvent::Prepares || event == LogEvent::Launched || is_handover(event)) {
    step->at = std::max(Time{}, step->at - pair.late);
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::optional<Scenario> steer(const Ledger& ledger, const MatchScore& match_score, Rng& rng) {
  Scenario scenario = ledger.scenario;
  // What is late makes later lines of its thread and its caller late too, so only the first is corrected.
  std::set<std::string_view> threads;
  std::set<int32_t> callers;
  bool changed = false;
  for (const MatchScore::Pair& pair : match_score.pairs) {
    if (pair.late == 0s || rng.one_in(6)) continue;
    const CallerId caller = ledger.trace[pair.line].caller;
    const std::string& thread = ledger.scenario.log[pair.entry].thread;
    if (threads.contains(thread) || (caller && !callers.insert(caller.value()).second)) continue;
    if (!correct(ledger, pair, rng, scenario)) continue;
    threads.insert(thread);
    changed = true;
  }
  return changed ? std::optional{std::move(scenario)} : std::nullopt;
}

}  // namespace sandglass
