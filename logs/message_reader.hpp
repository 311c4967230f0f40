#pragma once

#include "logs/log_line.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

/// Reads a provider's messages: by its own table if it has one, and then by those that were learned.
class MessageReader {
 public:
  /// It keeps a reference to the scenario's messages.
  explicit MessageReader(const Scenario& like);

  /// Whether the text may be about sandboxes at all. Most lines of a gateway's log are not.
  bool has_clue(std::string_view text) const;

  /// A warning that it does not know is a complaint.
  std::optional<LogLine> read(std::string_view message, bool is_warning) const;

  /// For a user whose file has no line that it can read.
  std::string advice() const;

 private:
  std::optional<LogLine> read_learned(std::string_view message) const;

  const ProviderInfo& provider_;
  const std::vector<LogMessage>& learned_;
  std::vector<std::string_view> clues_{"andbox", "ontainer", "thread", "lease", "replica"};
};

}  // namespace sandglass
