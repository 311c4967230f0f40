#pragma once

#include "logs/draft/parts.hpp"

namespace sandglass {

/// A gateway's way to a sandbox, which may be stale.
struct LoggedHandle {
  LoggedSandbox* sandbox = nullptr;
  int64_t port = 0;
};

/// A caller, as a log tells of it.
struct LoggedTurn {
  /// While its gateway has the sandbox active, a call logs nothing.
  struct Quiet {
    LoggedHandle handle;
    Time from;
    Time until{forever};
  };

  Step step;
  std::optional<Time> acquired{};
  Time last_line{};
  std::optional<Time> waits_since{};  ///< for a new sandbox
  bool may_be_cancelled = false;      ///< no line explains why that wait might end with none
  bool owes_a_release = false;        ///< a subagent has parked the sandbox, and its line is still to come
  std::vector<Time> subagent_ends{};
  std::vector<Time> logged_calls{};
  std::vector<Quiet> quiet{};
  Time end{};
  Time used_until{};  ///< after a turn that ended unseen, its sandbox did not idle before this
};

/// Adds the turn's step, and cues for its calls and subagents.
void write_turn(LoggedTurn turn, Draft& draft);

}  // namespace sandglass
