#include "reports/markdown.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "model/basics/names.hpp"
#include "model/basics/time.hpp"
#include "reports/text.hpp"
#include "reports/wording.hpp"

namespace sandglass {
namespace {

/// GitHub's limit, less room for the closing notice. Bytes are counted, which is on the safe side.
constexpr size_t longest_report = 65'000;
constexpr size_t longest_table = 24'000;
constexpr size_t longest_text = 600;
constexpr size_t most_notes = 10;
constexpr size_t most_errors = 8;
constexpr size_t diagram_line_width = 44;

std::string shortened(std::string_view text) {
  return printable(text.substr(0, longest_text)) + (text.size() > longest_text ? "..." : "");
}

/// Neither markup nor a link, a mention or a formula.
std::string plain(std::string_view text) {
  const std::string shown = shortened(text);
  std::string escaped;
  for (size_t index = 0; index < shown.size(); ++index) {
    const char letter = shown[index];
    const bool starts_block = index == 0 && (letter == '-' || letter == '+' || letter == '=');
    if (starts_block || std::string_view{"\\`*_[]|~!$#"}.find(letter) != std::string_view::npos)
      escaped += '\\';
    escaped += letter == '<'   ? "&lt;"
               : letter == '>' ? "&gt;"
               : letter == '&' ? "&amp;"
                               : std::string{letter};
    const std::string_view so_far = std::string_view{shown}.substr(0, index + 1);
    if (letter == '@' || so_far.ends_with(":/") || so_far.ends_with("www")) escaped += "&#8203;";
  }
  return escaped;
}

/// Mermaid's entity codes for all punctuation that could mean something to it, and line breaks.
std::string diagram_text(std::string_view text) {
  std::string escaped;
  size_t column = 0;
  for (const char letter : shortened(text)) {
    const auto code = static_cast<unsigned char>(letter);
    const bool harmless = code >= 0x80 || std::isalnum(code) != 0 ||
                          std::string_view{" ,.'-_/()"}.find(letter) != std::string_view::npos;
    if (++column > diagram_line_width && letter == ' ') {
      escaped += "<br/>";
      column = 0;
    } else {
      escaped += harmless ? std::string{letter} : fmt::format("#{};", static_cast<int>(code));
    }
  }
  return escaped;
}

std::string diagram(const Story& story) {
  std::set<int> lanes;
  for (const Story::Moment& moment : story.moments) {
    if (moment.key) lanes.insert({moment.lane, std::max(moment.lane, moment.to_lane)});
  }
  if (lanes.empty()) return {};
  std::string text = "```mermaid\nsequenceDiagram\n";
  for (const int lane : lanes) {
    text +=
        fmt::format("  participant L{} as {}\n", lane, diagram_text(story.lanes[static_cast<size_t>(lane)]));
  }
  for (const Story::Moment& moment : story.moments) {
    if (!moment.key) continue;
    const std::string_view label = moment.kind == "fault"       ? "FAULT "
                                   : moment.kind == "violation" ? "VIOLATION "
                                   : moment.decides             ? "DECISION "
                                                                : "";
    const std::string words = diagram_text(
        fmt::format("{} {}{}", format_clock(Time{from_seconds(moment.seconds)}), label, moment.text));
    if (moment.kind == "violation" && lanes.size() > 1) {
      text += fmt::format("  Note over L{},L{}: {}\n", *lanes.begin(), *lanes.rbegin(), words);
    } else if (moment.to_lane >= 0) {
      text += fmt::format("  L{}->>L{}: {}\n", moment.lane, moment.to_lane, words);
    } else {
      text += fmt::format("  Note over L{}: {}\n", moment.lane, words);
    }
  }
  return text + "```\n\n";
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) row += " " + plain(cell) + " |";
  return row + "\n";
}

std::string markdown_table(const Table& table) {
  std::string text = table_row(table.front()) + "|";
  for (size_t column = 0; column < table.front().size(); ++column) text += "---|";
  text += "\n";
  for (size_t row = 1; row < table.size(); ++row) {
    if (text.size() > longest_table)
      return text + fmt::format("\n{} more rows are left out.\n\n", table.size() - row);
    text += table_row(table[row]);
  }
  return text + "\n";
}

/// In a fence that the text cannot close.
std::string code_block(std::string_view text) {
  std::string fence = "```";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{0}\n{1}{2}{0}\n\n", fence, text, text.ends_with('\n') ? "" : "\n");
}

std::string section(const Cause& cause) {
  const Finding& finding = cause.lead();
  std::string text = fmt::format("<details{}><summary>{}</summary>\n\n", is_new(finding) ? " open" : "",
                                 escape_markup(shortened(heading_of(cause))));
  for (const auto& [label, fact] : facts_of(cause, cause.lead()))
    text += fmt::format("- {}: {}\n", label, plain(fact));
  text += fmt::format("\n{} breaks {}. {} {}\n\n", plain(finding.id), plain(finding.site.invariant),
                      plain(what_went_wrong(finding)), plain(what_it_needs(finding)));
  text += diagram(finding.story);
  if (const Story::SourceLine* source = offending_line(finding)) {
    text += plain(fmt::format("Sent by {}:{}", source->file, source->line)) + "\n\n";
  }
  if (!finding.site.path.empty()) text += plain("Via " + path_of(finding)) + "\n\n";
  return text + code_block(printable(finding.replay)) + "</details>\n\n";
}

}  // namespace

std::string format_issue(const Cause& cause, const IssueFacts& facts) {
  const Finding& finding = cause.lead();
  const Diagnosis& diagnosis = finding.diagnosis;
  const std::string code = facts.is_native        ? "sandglass's native provider, and not on its code"
                           : facts.commit.empty() ? "the unedited code of a tree that is at no commit"
                                                  : "the unedited code of commit " + facts.commit;
  std::string text = fmt::format(
      "# {}\n\n{} {}\n\nIt was found in simulation, on {}. Its severity is {}.\n\n", plain(cause.title),
      plain(what_went_wrong(finding)), plain(what_it_needs(finding)), code, cause.severity);
  text += "## Config\n\n" + code_block(printable_lines(facts.config));
  text += "## Timeline\n\n`!` marks a fault, `>` the decision, and `X` the harm.\n\n" +
          code_block(format_key_steps(finding.story)) + diagram(finding.story);

  text += "## The deciding lines\n\n";
  const auto quote = [&](std::string_view role, const Story::SourceLine& source) {
    if (source.function.empty()) return;
    const std::string place = source.file.empty() ? "" : fmt::format(", {}:{}", source.file, source.line);
    text += plain(fmt::format("{} {}{}", role, source.function, place)) + "\n\n";
    if (!source.code.empty()) text += code_block(printable(source.code));
  };
  quote("It is decided in", diagnosis.decided_at);
  if (const Story::SourceLine* source = offending_line(finding))
    quote("The call that does the harm is in", *source);
  if (!finding.site.path.empty()) text += plain("That is reached by " + path_of(finding)) + "\n\n";

  text +=
      "## What is assumed\n\n- The backend, the store and the sandbox's server behave as sandglass models "
      "them.\n";
  for (const std::string& assumption : finding.assumes) text += "- " + plain(assumption) + "\n";
  text += "\n## How to see it\n\n";
  if (facts.why_no_test.empty()) {
    text += fmt::format(
        "`test_race.py` plays it with real processes on loopback, in about {:.0f} s. It fails while the race "
        "is "
        "there. It needs Linux, pytest and, where leases are in Redis, `redis-server`; but neither Docker "
        "nor "
        "sandglass. Run it from the top of the repository:\n\n",
        facts.live_seconds);
    text += code_block("pytest test_race.py");
    text +=
        "It is written by `sandglass export race.json --format pytest --checkout . --output test_race.py`. ";
  } else {
    text += plain("There is no test with real processes: " + facts.why_no_test + ".") + " ";
  }
  return text + "`sandglass replay race.json --checkout .` shows it in simulation.\n\n" +
         "<details><summary>race.json</summary>\n\n" + code_block(printable_lines(trim(finding.scenario))) +
         "</details>\n";
}

std::string format_markdown(const Result& result) {
  std::string text = fmt::format("## sandglass: {}\n\n{}. {}.\n\n", plain(headline(result)),
                                 plain(result.subject), effort(result));
  if (!result.error.empty())
    text += code_block(printable_lines(std::string_view{result.error}.substr(0, 3 * longest_text)));
  const std::vector<Cause> causes = causes_in(result.findings);
  for (const std::string& rise : result.cost_rises) text += plain(rise) + "\n\n";
  if (!causes.empty()) text += markdown_table(causes_table(causes));
  for (const std::string& line : scope_of(result)) text += plain(line) + "\n\n";
  const std::vector<std::string> notes = notes_on(result);
  for (size_t index = 0; index < std::min(notes.size(), most_notes); ++index) {
    text += plain(notes[index]) + "\n\n";
  }
  if (notes.size() > most_notes)
    text += fmt::format("{} more notes are left out.\n\n", notes.size() - most_notes);
  if (compares_costs(result)) text += markdown_table(cost_table(result));
  if (const Table errors = error_table(result, most_errors); result.base_stats && errors.size() > 1)
    text += markdown_table(errors);
  for (size_t index = 0; index < causes.size(); ++index) {
    const std::string next = section(causes[index]);
    if (text.size() + next.size() > longest_report) {
      return text + fmt::format("The diagrams of {} are left out to fit; the HTML report has them all.\n",
                                count_of(static_cast<int64_t>(causes.size() - index), "more cause"));
    }
    text += next;
  }
  return text;
}

}  // namespace sandglass
