#include <fmt/core.h>

#include "model/basics/names.hpp"
#include "reports/ci_formats.hpp"
#include "reports/text.hpp"

namespace sandglass {
namespace {

std::string percent_encoded(std::string_view text, std::string_view special) {
  std::string encoded;
  for (const char letter : printable_lines(text)) {
    const bool is_special = special.find(letter) != std::string_view::npos;
    encoded += is_special ? fmt::format("%{:02X}", static_cast<int>(letter)) : std::string{letter};
  }
  return encoded;
}

std::string message(std::string_view text) {
  return percent_encoded(text, "%\n");
}

std::string property(std::string_view text) {
  return percent_encoded(text, "%\n:,");
}

}  // namespace

std::string format_annotations(const Result& result) {
  std::string text;
  std::vector<std::string> lines{headline(result)};
  lines.insert(lines.end(), result.cost_rises.begin(), result.cost_rises.end());
  if (!result.error.empty()) lines.push_back(result.error);
  // GitHub shows ten of a kind for a step, and one may be needed below. The worst come first.
  int left = lines.size() == 1 ? 10 : 9;
  for (const Cause& cause : causes_in(result.findings)) {
    if (cause.status != "new" || left-- <= 0) continue;
    const Diagnosis& diagnosis = cause.lead().diagnosis;
    const Story::SourceLine& source = diagnosis.decided_at;
    const std::string place =
        source.file.empty()
            ? ""
            : fmt::format("file={},line={},", property(result.in_repository + source.file), source.line);
    text += fmt::format("::{} {}title={}::{}\n", fails_gate(result) ? "error" : "notice", place,
                        property(fmt::format("sandglass {}: {}", cause.id, cause.title)),
                        message(format_cause(cause)));
  }
  if (lines.size() > 1 || (fails_gate(result) && text.empty()))
    text += fmt::format("::error title=sandglass::{}\n", message(join(lines, "\n")));
  for (const ChangedFunction& changed : result.changed_functions) {
    if (changed.is_unchecked) continue;
    for (const int line : changed.lines_not_run) {
      text += fmt::format(
          "::warning file={},line={},title=sandglass::{}\n", property(result.in_repository + changed.file),
          line,
          message(fmt::format("No run reached this change in {}, so it is not checked.", changed.function)));
    }
  }
  const std::vector<std::string> notes = notes_on(result);
  // With ten annotations there is no room for it, so it is a plain line of the log.
  if (!notes.empty())
    text += left > 0 ? fmt::format("::notice title=sandglass::{}\n", message(join(notes, "\n")))
                     : printable_lines(join(notes, "\n")) + "\n";
  return text;
}

}  // namespace sandglass
