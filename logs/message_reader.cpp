#include "logs/message_reader.hpp"

#include <fmt/core.h>

#include <charconv>

#include "logs/dialect.hpp"
#include "logs/pattern.hpp"
#include "model/basics/names.hpp"

namespace sandglass {
namespace {

/// The longest stretch of plain words, which no export of a log escapes.
std::string_view clue_to(std::string_view pattern) {
  std::string_view longest;
  for (size_t start = 0, end = 0; start < pattern.size(); start = end + 1) {
    for (end = start; end < pattern.size() && std::isalpha(static_cast<unsigned char>(pattern[end])) != 0;)
      ++end;
    if (end - start > longest.size()) longest = pattern.substr(start, end - start);
    if (end < pattern.size() && pattern[end] == '{') end = std::min(pattern.find('}', end), pattern.size());
  }
  return longest;
}

}  // namespace

MessageReader::MessageReader(const Scenario& like) : provider_(*like.provider), learned_(like.messages) {
  for (const LogMessage& message : learned_) {
    if (const std::string_view clue = clue_to(message.pattern); !contains(clues_, clue))
      clues_.push_back(clue);
  }
}

bool MessageReader::has_clue(std::string_view text) const {
  return std::ranges::any_of(clues_, [&](auto clue) { return text.find(clue) != std::string_view::npos; });
}

std::optional<LogLine> MessageReader::read_learned(std::string_view message) const {
  for (const LogMessage& known : learned_) {
    const auto words = match_pattern(known.pattern, message);
    if (!words) continue;
    LogLine line{.event = known.event};
    for (const auto& [name, whole] : *words) {
      constexpr size_t longest_word = 200;
      const std::string_view word = whole.substr(0, longest_word);
      int number = 0;
      if (name == "sandbox") {
        line.sandbox = word;
      } else if (name == "thread") {
        line.thread = word;
      } else if (std::from_chars(word.begin(), word.end(), number).ec == std::errc{} && number > 0) {
        line.settings[std::string{name}] = static_cast<double>(number);
      }
    }
    if (line.sandbox.empty() && !line.thread.empty()) line.sandbox = sandbox_of(line.thread);
    return line;
  }
  return std::nullopt;
}

std::optional<LogLine> MessageReader::read(std::string_view message, bool is_warning) const {
  std::optional<LogLine> line;
  if (has_clue(message)) {
    if (provider_.logs != nullptr) line = provider_.logs->parse_message(message);
    if (!line) line = read_learned(message);
  }
  if (!line && is_warning) line = LogLine{.event = LogEvent::Complains};
  if (line && line->event && is_failure(*line->event)) line->text = message;
  return line;
}

std::string MessageReader::advice() const {
  if (provider_.logs != nullptr) {
    return fmt::format(
        "For another revision or provider, add --checkout DIR and --provider NAME, or --adapter FILE.\n{}",
        provider_.logs->example);
  }
  std::string text = fmt::format("Import needs INFO lines of the {} provider, such as:", provider_.name);
  for (const LogMessage& message : learned_) {
    if (message.event && !is_failure(*message.event)) text += "\n  " + message.pattern;
  }
  return text;
}

}  // namespace sandglass
