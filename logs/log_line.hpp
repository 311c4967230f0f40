#pragma once

#include <vector>

#include "model/scenario/config.hpp"
#include "model/scenario/log_entry.hpp"

namespace sandglass {

/// What one line of a gateway's log tells. Whatever it does not tell is empty.
struct LogLine {
  std::optional<LogEvent> event{};
  std::optional<Duration> stamp{};  ///< since 1970; or since midnight, if the line has no date
  std::string source{};             ///< the prefix that names its container or process
  std::string sandbox{};
  std::string container{};  ///< Docker's id
  std::string thread{};
  std::string user{};
  int64_t port = 0;
  bool only_meant = false;  ///< it tells of a start that may yet fail
  bool on_provisioner = false;
  bool is_status_line = false;  ///< of a request that failed
  Config settings{};
  std::string text{};  ///< of a failure
  uint64_t hash = 0;   ///< of the whole line
};

/// A line without what surrounds it: its prefix, stamp and colour codes, or its JSON.
struct Envelope {
  std::optional<Duration> stamp{};
  std::string source{};
  bool is_warning = false;  ///< or worse
  bool has_level = false;
  std::string logger{};
  std::string message{};
};

Envelope open_envelope(std::string_view line);

bool is_warning_level(std::string_view level);

/// What stands for a conversation's sandbox where no line names it.
inline std::string sandbox_of(std::string_view thread) {
  return "of " + std::string{thread};
}

/// Fills in each line's `sandbox` from what other lines say of its container or thread, and a launch's port.
void link_sandboxes(std::vector<LogLine>& lines);

}  // namespace sandglass
