#include "logs/draft/logged_turn.hpp"

namespace sandglass {
namespace {

constexpr Duration usual_pace = 10s;
/// A turn that goes on for this long most likely makes a call.
constexpr Duration usual_think = 4s;
/// A call this near to a release might come after it, and then log a hand-over.
constexpr Duration margin = 1500ms;

/// Calls that no line tells of keep a sandbox from idling, and can reach the wrong one.
std::vector<Time> silent_calls(const LoggedTurn& turn, const Draft& draft) {
  const Duration idle_timeout = draft.settings.idle_timeout;
  const Duration pace =
      idle_timeout > 0s ? std::clamp<Duration>(idle_timeout / 4, 1s, usual_pace) : usual_pace;
  std::vector<Time> calls;
  for (const auto& [handle, from, open_until] : turn.quiet) {
    const Time until = std::min(open_until, turn.end) - margin;
    std::vector<Time> wanted;
    for (Time at = from + pace; at < until; at += pace) wanted.push_back(at);
    for (const LoggedSandbox& other : draft.sandboxes.all) {
      if (&other != handle.sandbox && other.port == handle.port && other.ready > from &&
          other.ready + usual_think < until + margin)
        wanted.push_back(other.ready + 100ms);
    }
    // Two calls at once can upset a sandbox's shell, and the later one complains.
    for (const LogEntry& entry : draft.log) {
      if (entry.event == LogEvent::Complains && entry.thread.empty() && *entry.at > from &&
          *entry.at < until + margin / 2)
        wanted.push_back(*entry.at - (entry.on == turn.step.on ? 100ms : 150ms));
    }
    for (const Time at : wanted) {
      if (draft.sandboxes.reached(*handle.sandbox, handle.port, at) != nullptr) calls.push_back(at);
    }
  }
  return calls;
}

/// Nothing shows that anyone held the sandbox all that while, so the fewest short runs do it.
void keep_from_idling(const LoggedTurn& turn, Draft& draft) {
  const Duration pace = draft.settings.idle_timeout * 9 / 10;
  if (turn.quiet.empty() || pace < 1s) return;
  const auto& [handle, from, until] = turn.quiet.back();
  for (Time at = std::min(turn.used_until, until - margin); at > turn.end + margin; at -= pace) {
    if (draft.sandboxes.reached(*handle.sandbox, handle.port, at) != handle.sandbox) continue;
    Step& run = draft.scenario.steps.emplace_back(turn.step);
    run.at = at;
  }
}

}  // namespace

void write_turn(LoggedTurn turn, Draft& draft) {
  keep_from_idling(turn, draft);
  Step& step = turn.step;
  if (turn.acquired && step.action == Action::Turn && turn.end > *turn.acquired + 100ms)
    step.lasts = turn.end - *turn.acquired;
  if (step.lasts && !turn.subagent_ends.empty()) {
    step.subagents = std::ssize(turn.subagent_ends);
    for (auto end = turn.subagent_ends.rbegin(); end != turn.subagent_ends.rend(); ++end) {
      const Duration lasts = std::max<Duration>(*end - *turn.acquired - 200ms, 0s);
      draft.cues.push_back({Choice::SubagentShare, step.thread, *turn.acquired, 100 * lasts / *step.lasts});
    }
  }
  for (const std::vector<Time>& calls : {turn.logged_calls, silent_calls(turn, draft)}) {
    for (const Time at : calls) draft.cues.push_back({Choice::ThinkTime, step.thread, at});
  }
  draft.scenario.steps.push_back(std::move(step));
}

}  // namespace sandglass
