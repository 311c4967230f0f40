#include <algorithm>
#include <set>

#include "logs/assign_gateways.hpp"

namespace sandglass {

void spread_within_seconds(std::vector<LogEntry>& log) {
  for (auto first = log.begin(); first != log.end();) {
    const auto end =
        std::find_if(first, log.end(), [&](const LogEntry& entry) { return entry.at != first->at; });
    const Duration share = Duration{1s} / (end - first + 1);
    for (Duration offset = share; first != end; ++first, offset += share)
      *first->at += std::chrono::floor<std::chrono::milliseconds>(offset);
  }
}

Duration assign_times(std::vector<LogEntry>& log, Duration idle_timeout) {
  using enum LogEvent;
  constexpr Duration until_reaped = 70s;
  if (!log.front().at) {
    Time now{};
    for (size_t index = 0; index < log.size(); ++index) {
      const auto is = [&](size_t at, LogEvent event) { return at < log.size() && log[at].event == event; };
      const bool follows_stop = is(index - 1, Stopped) || (is(index, Stopped) && is(index - 1, Reaps));
      const bool waits = !follows_stop && (is(index, Reaps) || (is(index, Stopped) && is(index + 1, Reaps)));
      log[index].at = now += waits ? idle_timeout + until_reaped : 6s;
    }
  }
  spread_within_seconds(log);
  Duration lead{};
  std::set<std::string> seen{""};
  std::set<std::string> used;
  for (const LogEntry& entry : log) {
    const Duration since_start = std::chrono::floor<std::chrono::seconds>(entry.at->time_since_epoch());
    if (entry.event == Reaps && !used.contains(entry.thread))
      lead = std::max(lead, idle_timeout + until_reaped - since_start);
    if (is_handover(entry.event) || entry.event == Released || entry.event == Adopted)
      used.insert(entry.thread);
    if (seen.insert(entry.thread).second && entry.event != Prepares) lead = std::max(lead, 20s - since_start);
  }
  for (LogEntry& entry : log) *entry.at += lead;
  return lead;
}

}  // namespace sandglass
