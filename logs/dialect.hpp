#pragma once

#include "logs/log_line.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

/// What a provider's log lines mean.
struct LogDialect {
  std::string_view example;  ///< for a user whose file has no such line
  /// Reads a message, with or without what surrounds it. Nothing if it is not about a sandbox's life.
  Hook<std::optional<LogLine>(std::string_view text)> parse_message;
  /// Fills in the settings that a scenario's log implies or leaves open, and says so in the notes.
  Hook<void(Scenario&, std::vector<std::string>& notes)> assume_settings;
  /// Sets whatever makes an upload take a sandbox.
  Hook<void(Config&)> allow_uploads;
  /// What its warnings and errors may say, for an import that has no code to read it from.
  std::string_view words{};
};

}  // namespace sandglass
