#include <deque>
#include <map>

#include "logs/draft/parts.hpp"
#include "logs/mutation.hpp"
#include "sim/run/callers.hpp"

namespace sandglass {

void draft_tasks(Scenario& scenario, const std::vector<LogEntry>& log) {
  using enum LogEvent;
  const ActionInfo& work = scenario.provider->application->callers.steps.front();
  std::vector<Step>& steps = scenario.steps;
  std::map<std::string, std::deque<size_t>> open;  ///< steps by gateway, oldest first
  std::map<std::string, Time> last_line;
  size_t threads = 0;
  for (const LogEntry& entry : log) {
    const std::string on = entry.on.empty() ? gateway_name(0) : entry.on;
    const Time now = *entry.at;
    std::deque<size_t>& waiting = open[on];
    if (entry.event == Starts) {
      if (last_line.contains(on))
        steps.push_back({.at = std::min(last_line[on] + 1s, now), .action = Action::Crash, .on = on});
      steps.push_back({.at = now, .action = Action::Start, .on = on});
      waiting.clear();
    } else if (entry.event == Prepares) {
      waiting.push_back(steps.size());
      // Each has a conversation of its own, so that none waits for another.
      steps.push_back(
          {.at = now, .action = work.action, .on = on, .thread = "t" + std::to_string(++threads)});
    } else if (!waiting.empty() && (entry.event == Released || entry.event == Unhealthy)) {
      Step& task = steps[waiting.front()];
      waiting.pop_front();
      const Duration length = std::max<Duration>(now - task.at, 50ms);
      (work.takes(Field::For) ? task.lasts : task.takes) = length;
      if (entry.event == Unhealthy)
        steps.push_back({.at = now - std::min<Duration>(length / 2, 1s),
                         .action = death_in(scenario),
                         .thread = task.thread});
    }
    last_line[on] = now;
  }
  sort_steps(scenario);
}

}  // namespace sandglass
