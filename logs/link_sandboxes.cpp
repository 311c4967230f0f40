#include <map>
#include <set>

#include "logs/log_line.hpp"

namespace sandglass {

void link_sandboxes(std::vector<LogLine>& lines) {
  std::map<std::string, std::string> of_container;
  std::map<std::string, std::string> of_thread;
  std::map<std::string, int64_t> asked_ports;
  for (LogLine& line : lines) {
    if (line.sandbox.empty()) continue;
    if (line.only_meant) asked_ports[line.sandbox] = line.port;
    if (line.event == LogEvent::Launched) line.port = asked_ports[line.sandbox];
    if (!line.container.empty()) of_container[line.container] = line.sandbox;
    if (!line.thread.empty()) of_thread[line.thread] = line.sandbox;
  }
  std::set<std::string> named;
  for (const auto& [thread, sandbox] : of_thread) named.insert(sandbox);
  constexpr size_t lines_near = 20;
  for (size_t index = 0; index < lines.size(); ++index) {
    LogLine& line = lines[index];
    const bool is_stop = line.event == LogEvent::Stopped;
    if (line.sandbox.empty() && line.event == LogEvent::Complains && !line.container.empty())
      line.sandbox = of_container[line.container];
    if (!line.sandbox.empty() || (!is_stop && (line.event != LogEvent::Prepares || line.thread.empty())))
      continue;
    std::string& sandbox = is_stop ? of_container[line.container] : of_thread[line.thread];
    // Failing that, what the same gateway says next names it.
    for (size_t next = index + 1; sandbox.empty() && next < std::min(lines.size(), index + lines_near);
         ++next) {
      const LogLine& later = lines[next];
      const bool names_it =
          is_stop ? !later.event || later.event == LogEvent::Reaps || later.event == LogEvent::Evicted
                  : later.event == LogEvent::Launched && !later.sandbox.empty() &&
                        named.insert(later.sandbox).second;
      if (later.source == line.source && names_it) sandbox = later.sandbox;
    }
    line.sandbox = sandbox.empty() && !is_stop ? sandbox_of(line.thread) : sandbox;
  }
}

}  // namespace sandglass
