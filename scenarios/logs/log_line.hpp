#pragma once

#include <vector>

#include "model/config.hpp"
#include "model/log_entry.hpp"

namespace sandglass {

inline constexpr std::string_view example_line =
    "Import needs INFO lines of deer-flow's AIO provider, such as:\n"
    "  2026-07-15 09:30:02 - deerflow.community.aio_sandbox.aio_sandbox_provider - INFO - "
    "Created sandbox 3f2a9c41 for thread 7d1e at http://localhost:8080";

/// What one line of a gateway's log tells. Whatever it does not tell is empty.
struct LogLine {
  std::optional<Said> said{};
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

/// Reads a message, with or without what surrounds it. Nothing if it is not about sandboxes' lives.
std::optional<LogLine> parse_message(std::string_view text);

/// Reads a whole line as it was pasted: also its prefix, stamp and colour codes, or its JSON.
std::optional<LogLine> parse_log_line(std::string_view line);

/// Fills in each line's `sandbox` from what other lines say of its container or thread, and a launch's port.
void link_sandboxes(std::vector<LogLine>& lines);

}  // namespace sandglass
