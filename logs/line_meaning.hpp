#pragma once

#include <map>

#include "model/ledger.hpp"

// What a run's own events say of the lines that its provider logged.
namespace sandglass {

/// Each word by which a line may name a conversation's sandbox, or stand for it as `sandbox_of` does.
std::map<std::string, ThreadId> threads_by_alias(const Ledger& ledger);

struct LoggedLine {
  EventId event;
  bool is_warning = false;
  ThreadId thread{};        ///< whose sandbox it names, if any
  IncarnationId sandbox{};  ///< that conversation's latest; or the one that it names, in a pool
  std::optional<LogEvent> meaning{};
  bool at_start = false;  ///< its gateway had not yet handed out a sandbox
};

/// Fills in `meaning` and `at_start`. The lines are in order.
void find_meanings(const Ledger& ledger, std::vector<LoggedLine>& lines);

}  // namespace sandglass
