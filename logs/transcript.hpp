#pragma once

#include "logs/log_line.hpp"
#include "model/results/stats.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

struct LogFilter {
  std::vector<std::string> sandboxes;  ///< empty: all
  std::optional<Duration> since;       ///< as a line's stamp
  std::optional<Duration> until;
};

/// What was read from some logs, and what was not.
struct ParsedLogs {
  std::vector<LogLine> lines;
  Config settings;
  bool on_provisioner = false;
  int64_t lines_in_all = 0;
  int64_t filtered_out = 0;
  Counts ignored;                          ///< by reason
  std::vector<std::string> unread_places;  ///< the first few that speak of sandboxes, as "file:line"
};

/// `like` has the provider, and any messages that were learned. Throws InputError if they have no line that
/// will do, or too many.
ParsedLogs read_logs(const std::vector<std::string>& files, const LogFilter& filter,
                     const Scenario& like = {});

/// `like` with the log in order, with made-up names and times from its first line on.
/// `notes` is told what the names stand for, and what is left open. A failure keeps only the words of
/// the vocabulary, to which `code_wording` is added.
Scenario transcribe(ParsedLogs reading, std::vector<std::string>& notes, Scenario like = {},
                    std::string_view code_wording = {});

/// Whether the entry only repeats a complaint that its gateway has just made. Of calls that go on failing,
/// one a minute is kept, since how long they fail is judged.
bool repeats(const std::vector<LogEntry>& log, const LogEntry& entry, Duration leeway = {});

}  // namespace sandglass
