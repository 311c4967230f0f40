#pragma once

#include <unordered_map>

#include "logs/message_reader.hpp"
#include "model/ledger.hpp"

namespace sandglass {

/// The runs that are held against one log repeat their messages, so each is read only once.
class MessageCache {
 public:
  /// It keeps a reference to the scenario's messages.
  explicit MessageCache(const Scenario& like) : reader_(like) {}

  /// Null unless the message tells of an event.
  const LogLine* read(std::string_view message, bool is_warning);

 private:
  MessageReader reader_;
  std::unordered_map<uint64_t, std::optional<LogLine>> lines_;
};

/// How closely what a run logged follows its scenario's log.
struct MatchScore {
  /// An entry of the scenario's log, and the line of the run that says the same.
  struct Pair {
    size_t entry;
    EventId line;
    Duration late;  ///< how much later than the entry's second the run logged it; zero if within it
  };

  /// The run must have kept its log lines.
  MatchScore(const Ledger& ledger, MessageCache& messages);

  std::vector<Pair> pairs;
  std::vector<size_t> missing;  ///< entries with no pair
  std::vector<LogEntry> extra;  ///< what the run said, during the log's span, and the log did not
  int64_t in_order = 0;         ///< the most pairs that come in the same order on both sides
  int64_t matched = 0;          ///< the same, for each gateway alone, since their clocks may differ
  int64_t on_time = 0;
  int64_t wrong_ports = 0;
};

}  // namespace sandglass
