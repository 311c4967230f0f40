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
  // GitHub shows ten for a step, and one may be needed below. The worst come first.
  int left = result.error.empty() ? 10 : 9;
  for (const Finding& finding : result.findings) {
    if (!is_new(finding) || left-- <= 0) continue;
    const Story::SourceLine* source = offending_line(finding);
    const std::string place =
        source == nullptr ? "" : fmt::format("file={},line={},", property(source->file), source->line);
    text += fmt::format("::{} {}title={}::{}\n", fails_gate(result) ? "error" : "notice", place,
                        property(fmt::format("sandglass {} {}", finding.site.invariant, finding.id)),
                        message(format_timeline(finding)));
  }
  const bool unexplained = !result.error.empty() || (fails_gate(result) && text.empty());
  if (unexplained)
    text += fmt::format("::error title=sandglass::{}\n", message(headline(result) + "\n" + result.error));
  if (const std::vector<std::string> notes = notes_on(result); !notes.empty())
    text += fmt::format("::notice title=sandglass::{}\n", message(join(notes, "\n")));
  return text;
}

}  // namespace sandglass
