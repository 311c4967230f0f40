#pragma once

#include <vector>

#include "model/scenario/scenario.hpp"

namespace sandglass {

/// A run that goes on makes its next call, or ends, within this time.
inline constexpr Duration longest_silence = 20s;
/// Even a stuck daemon has ended a stop by then.
inline constexpr Duration slowest_stop = 130s;

/// What the log itself shows, in words: who held what, and which stops and failures came under whom.
std::vector<std::string> what_the_log_shows(const std::vector<LogEntry>& log);

/// Such as `at 1:09.0 on B: "Failed to ..."`.
std::string quote_entry(const LogEntry& entry);

/// The first stop that came just after a release of that sandbox, and just before the same gateway's next
/// acquire. That is harmless between two turns, but a subagent's release looks the same, with its parent's
/// next call for the acquire.
const LogEntry* stop_between_two_calls(const std::vector<LogEntry>& log);

/// The first stop of an unreleased sandbox that its holder's next acquire follows closely. The run may have
/// ended unseen, or it may have lost the sandbox between two calls; and one that has the id from an earlier
/// run logs nothing as it begins.
const LogEntry* stop_before_a_call(const std::vector<LogEntry>& log);

/// The first release within a second of a second caller's acquire, which may then have found no handle.
const LogEntry* release_on_an_acquire(const std::vector<LogEntry>& log);
/// Likewise a lost lease, which takes the handle with it.
const LogEntry* lease_lost_on_an_acquire(const std::vector<LogEntry>& log);

/// The first call that found nothing at its address, or start that found its name taken, while a stop was
/// under way, or may have been.
const LogEntry* failure_near_a_stop(const std::vector<LogEntry>& log);

/// The starts of gateways that find a sandbox still running, after a silence in which any gateway would have
/// reaped it.
std::vector<Time> starts_after_silence(const std::vector<LogEntry>& log, const Settings& settings);

/// The first stop that came between a hand-over of that sandbox and its release, with no reason logged.
const LogEntry* stop_under_a_turn(const std::vector<LogEntry>& log);

}  // namespace sandglass
