#pragma once

#include <optional>

#include "model/results/finding.hpp"
#include "model/results/stats.hpp"

namespace sandglass {

/// Stored files have it under the key "model". Those of the first release have 1, or no such key.
inline constexpr int format_revision = 2;

/// Raise it when a seed comes to draw other runs, or the same runs come to show more. A stored search of
/// another version cannot be gone on with, and its baseline may lack what today's finds.
inline constexpr int search_version = 6;

/// Whether one scenario's `expect` came true.
struct ScenarioOutcome {
  std::string title;
  bool has_expectation = false;
  bool met = false;
  std::string detail;
  int64_t log_events = 0;
  int64_t log_matched = 0;       ///< by the closest run, in order
  std::string exhaustive{};      ///< in words, how complete an exhaustive search was
  bool complete = false;         ///< whether it made every run within its bound
  bool no_longer_shows = false;  ///< it is unmet only since the violation that it expects is gone
  std::string log_doubt{};       ///< why the closest run says nothing of the log; or empty
};

/// A baseline's entry that no run showed.
struct MissingEntry {
  std::string id;
  std::string invariant;
  std::string summary;
};

/// The part of one of a guest's functions that no run reached.
struct Unreached {
  std::string file;
  std::string function;
  bool whole = false;
  std::vector<int> lines;
};

struct Coverage {
  int64_t lines = 0;
  int64_t lines_run = 0;
  std::vector<Unreached> unreached;
};

/// A function whose statements differ between two trees, or read a value that does; or else a module or a
/// class.
struct ChangedFunction {
  std::string file;
  std::string function;
  int line = 0;
  bool reached = false;      ///< some changed line of it ran
  std::vector<int> lines{};  ///< in the head; a removed one is counted where it stood
  std::vector<int> lines_not_run{};
  bool is_sandbox_code = true;
  bool is_unchecked = false;  ///< the user accepts it as not searched
};

struct Result {
  /// "holds", "known" (only known findings), "violated", "inconclusive" (nothing was exercised) or "error".
  std::string verdict;
  std::string command;
  std::string subject;  ///< what was run, in words
  uint64_t seed = 0;
  Stats stats;
  std::optional<Stats> base_stats;  ///< in a diff, where `stats` is the head's
  std::vector<Finding> findings;    ///< new ones first
  std::vector<ScenarioOutcome> scenarios;
  int64_t regression_cases = 0;
  std::vector<MissingEntry> no_longer_seen;
  std::optional<Coverage> coverage;
  std::string error;
  double wall_seconds = 0;
  double search_seconds = 0;
  double search_cpu_seconds = 0;
  std::string strategy;            ///< empty if the scenarios were given
  std::vector<std::string> real;   ///< the packages that ran in place of their stand-ins
  std::vector<std::string> notes;  ///< about the command as a whole
  bool interrupted = false;
  std::string shard;  ///< what `merge` needs of a shard, as JSON
  bool is_native = false;
  bool is_unshrunk = false;
  std::vector<std::string> not_searched;  ///< in words
  std::vector<std::string> unjudged;      ///< the invariants that were asked for, and had nothing to judge
  std::vector<std::string> cost_rises;    ///< in a diff, in words: those that fail it
  std::vector<ChangedFunction> changed_functions;
  std::string doubt;              ///< why a search that found nothing new is still no pass; or empty
  bool needed_no_search = false;  ///< two trees differ in nothing that is simulated
  std::string
      in_repository;  ///< the checkout's path from the top of its repository, ending in a slash; or empty
};

}  // namespace sandglass
