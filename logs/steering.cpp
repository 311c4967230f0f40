#include <algorithm>
#include <set>

#include "logs/mutation.hpp"

namespace sandglass {
namespace {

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

/// An orphan is adopted a fixed time after its gateway last renewed its lease.
bool shift_crash(const Ledger& ledger, const MatchScore::Pair& pair, Scenario& scenario) {
  const Time adopted = ledger.time_of(pair.line);
  const auto crash = std::find_if(scenario.steps.rbegin(), scenario.steps.rend(), [&](const Step& step) {
    return step.action == Action::Crash && step.at < adopted;
  });
  if (crash == scenario.steps.rend() || pair.late > -30s) return false;
  const auto restart = std::find_if(crash.base(), scenario.steps.end(), [&](const Step& step) {
    return step.action == Action::Start && step.on == crash->on;
  });
  crash->at = std::min(crash->at - pair.late, restart == scenario.steps.end() ? Time{forever} : restart->at);
  return true;
}

bool correct(const Ledger& ledger, const MatchScore::Pair& pair, Rng& rng, Scenario& scenario) {
  const LogEvent event = scenario.log[pair.entry].event;
  if (event == LogEvent::Stopped)
    return scenario.provider->logs == nullptr && shift_timers(ledger, pair, rng.one_in(2), scenario);
  if (event == LogEvent::Adopted) return shift_crash(ledger, pair, scenario);
  Step* step = step_behind(ledger, pair.line, scenario);
  if (step == nullptr || ledger[ledger.trace[pair.line].caller].kind == CallerKind::Subagent) return false;
  if (event == LogEvent::Released && step->action == Action::Turn) {
    step->lasts = std::max(step->lasts.value_or(0s) - pair.late, Duration{0});
  } else if (event == LogEvent::Released && step->takes) {
    step->takes = std::max<Duration>(*step->takes - pair.late, 1ms);
  } else if (event == LogEvent::Prepares || event == LogEvent::Launched || is_handover(event)) {
    // A later acquire of the turn comes at its cue.
    const bool is_first = std::ranges::none_of(ledger.methods, [&](const MethodRecord& method) {
      return method.caller == ledger.trace[pair.line].caller && before(method.ended, pair.line) &&
             method.method == Method::Acquire;
    });
    if (!is_first || event == LogEvent::Created) return false;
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
