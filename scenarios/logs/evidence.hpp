#pragma once

#include <vector>

#include "model/scenario/log_entry.hpp"

namespace sandglass {

/// What the log itself shows, in words: who held what, and which stops and failures came under whom.
std::vector<std::string> what_the_log_shows(const std::vector<LogEntry>& log);

/// Such as `at 1:09.0 on B: "Failed to ..."`.
std::string quote_entry(const LogEntry& entry);

/// The first stop that came between a hand-over of that sandbox and its release, with no reason logged.
const LogEntry* stop_under_a_turn(const std::vector<LogEntry>& log);

}  // namespace sandglass
