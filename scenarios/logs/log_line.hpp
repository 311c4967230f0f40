#pragma once

#include <vector>

#include "model/scenario/config.hpp"
#include "model/scenario/log_entry.hpp"

namespace sandglass {

struct LogDialect;

/// What one line of a gateway's log tells. Whatever it does not tell is empty.
struct LogLine {
  std::optional<LogEvent> event{};
  std::optional<Duration> stamp{};  ///< since 1970; or since midnight, if the line has no date
  std::string source{};             ///< the prefix that names its container or process
  std::string sandbox{};
  std::string container{};  ///< Docker's id
  std::string thread{};
  int64_t port = 0;
  bool only_meant = false;  ///< it tells of a start that may yet fail
  bool on_provisioner = false;
  Config settings{};
};

/// Reads a whole line as it was pasted: also its prefix, stamp and colour codes, or its JSON.
std::optional<LogLine> parse_log_line(std::string_view line, const LogDialect& dialect);

/// Fills in each line's `sandbox` from what other lines say of its container or thread, and a launch's port.
void link_sandboxes(std::vector<LogLine>& lines);

}  // namespace sandglass
