#include "reports/wording.hpp"

#include <fmt/core.h>

#include <unicode/uchar.h>
#include <unicode/utf8.h>
#include <algorithm>

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

std::string cause_counts(const Result& result) {
  const std::vector<Cause> causes = causes_in(result.findings);
  if (causes.empty() && !result.base_stats) return "no findings";
  std::vector<std::string> parts;
  for (const std::string_view status : statuses()) {
    const auto count = std::ranges::count(causes, status, &Cause::status);
    if (count == 0 && !(result.base_stats && status == "new" && !result.interrupted)) continue;
    parts.push_back(parts.empty() ? count_of(count, fmt::format("{} cause", status))
                                  : fmt::format("{} {}", count, status));
  }
  if (causes.empty()) return parts.empty() ? "no findings" : parts.front();
  return fmt::format("{} ({})", join(parts, ", "), count_of(std::ssize(result.findings), "finding"));
}

std::string lines_run(const Result& result) {
  int64_t all = 0;
  int64_t missed = 0;
  int64_t accepted = 0;
  for (const ChangedFunction& changed : result.changed_functions) {
    all += std::ssize(changed.lines);
    missed += std::ssize(changed.lines_not_run);
    accepted += changed.is_unchecked ? std::ssize(changed.lines_not_run) : 0;
  }
  if (all == 0) return "";
  if (missed == 0)
    return all == 1 ? "; the changed line ran" : fmt::format("; all {} changed lines ran", all);
  return fmt::format("; {} of {} did not run{}", missed, count_of(all, "changed line"),
                     accepted > 0 ? fmt::format(", {} of them accepted as unchecked", accepted) : "");
}

/// The length of the well-formed, visible UTF-8 character at the start of `text`, or 0.
size_t visible_length(std::string_view text) {
  int32_t length = 0;
  UChar32 code = 0;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  U8_NEXT(bytes, length, static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH)), code);
  if (code < 0 || !U_IS_UNICODE_CHAR(code)) return 0;
  const bool breaks_line = (U_GET_GC_MASK(code) & (U_GC_CC_MASK | U_GC_ZL_MASK | U_GC_ZP_MASK)) != 0;
  return breaks_line || u_hasBinaryProperty(code, UCHAR_BIDI_CONTROL) != 0 ? 0 : static_cast<size_t>(length);
}

}  // namespace

bool exercised_nothing(const Result& result) {
  const bool as_expected =
      !result.scenarios.empty() && std::ranges::all_of(result.scenarios, [](const ScenarioOutcome& each) {
        return (each.has_expectation && each.met) || each.log_events > 0;
      });
  const bool saw_something = !result.findings.empty() || !result.stats.errors.empty();
  return !result.needed_no_search && result.stats.total().exercised() == 0 && !(as_expected && saw_something);
}

std::string log_doubt_in(const Result& result) {
  for (const ScenarioOutcome& scenario : result.scenarios) {
    if (!scenario.log_doubt.empty()) return scenario.log_doubt;
  }
  return {};
}

bool fails_gate(const Result& result) {
  if (!result.error.empty() || result.interrupted || exercised_nothing(result)) return true;
  if (!log_doubt_in(result).empty() || !result.doubt.empty() || !result.unjudged.empty() ||
      !result.cost_rises.empty())
    return true;
  if (result.scenarios.empty()) return std::ranges::any_of(result.findings, is_new);
  return !std::ranges::all_of(result.scenarios, &ScenarioOutcome::met);
}

std::vector<std::string> notes_on(const Result& result) {
  std::vector<std::string> notes = result.notes;
  for (const auto& [note, runs] : result.stats.notes) {
    if (!contains(notes, note)) notes.push_back(note);
  }
  for (const ScenarioOutcome& scenario : result.scenarios) {
    if (scenario.log_events > 0) {
      notes.push_back(fmt::format("the closest run matched {} of the log's {} in order", scenario.log_matched,
                                  count_of(scenario.log_events, "event")));
    }
    if (!scenario.exhaustive.empty()) notes.push_back(scenario.exhaustive);
    if (!scenario.has_expectation) continue;
    notes.push_back(fmt::format("{}: {} ({})",
                                scenario.met               ? "met"
                                : scenario.no_longer_shows ? "no longer shows"
                                                           : "NOT MET",
                                scenario.title, scenario.detail));
  }
  for (const MissingEntry& entry : result.no_longer_seen) {
    notes.push_back(fmt::format("no longer seen: {} {} {}", entry.id, entry.invariant, entry.summary));
  }
  if (!result.real.empty()) notes.push_back("ran the real " + join(result.real, ", "));
  if (const Counts& assumed = result.stats.assumed_commands; !assumed.empty()) {
    std::vector<std::string> programs;
    for (const auto& [program, count] : assumed) programs.push_back(program);
    notes.push_back("set-up commands that were taken to succeed: " + join(programs, ", "));
  }
  if (const int64_t refused = result.stats.total().refused; refused > 0)
    notes.push_back(fmt::format("refused by design: {}", count_of(refused, "caller")));
  // In a generated run a turn often meets a gateway that is down. In a written one it may be a mistake.
  if (result.scenarios.empty()) return notes;
  for (const auto& [reason, count] : result.stats.skipped) {
    notes.push_back(fmt::format("skipped {}: {}", count_of(count, "step"), reason));
  }
  return notes;
}

std::string lines_not_run(const ChangedFunction& changed) {
  std::vector<std::string> numbers;
  numbers.reserve(changed.lines_not_run.size());
  for (const int line : changed.lines_not_run) numbers.push_back(std::to_string(line));
  return fmt::format("{}:{}, in {}", changed.file, join(numbers, ","), changed.function);
}

std::vector<std::string> scope_of(const Result& result) {
  const auto failures = [](const Stats& stats) {
    const Measures total = stats.total();
    const double percent =
        100.0 * static_cast<double>(total.failed) / static_cast<double>(std::max<int64_t>(total.callers, 1));
    return fmt::format("{} of {} ({:.1f}%)", total.failed, total.callers, percent);
  };
  std::vector<std::string> lines{"Failed callers: " + failures(result.stats) +
                                 (result.base_stats ? "; on the base, " + failures(*result.base_stats) : "") +
                                 "."};
  if (result.needed_no_search) lines.clear();
  constexpr size_t most_lines = 20;
  for (const ChangedFunction& changed : result.changed_functions) {
    if (!changed.lines_not_run.empty() && !changed.is_unchecked && lines.size() <= most_lines)
      lines.push_back("Changed, and not run: " + lines_not_run(changed) + ".");
  }
  if (!result.not_searched.empty()) lines.push_back("Not searched: " + join(result.not_searched, "; ") + ".");
  return lines;
}

std::string headline(const Result& result) {
  const std::string counts = cause_counts(result);
  if (result.interrupted) return "Interrupted: " + counts + " so far";
  if (result.verdict == "error") return "Error: the search broke down, with " + counts + " so far";
  if (!log_doubt_in(result).empty()) return "Inconclusive: " + log_doubt_in(result);
  if (result.verdict == "inconclusive" && !result.doubt.empty()) return "Inconclusive: " + result.doubt;
  if (result.needed_no_search) return "Holds: no simulated code has changed" + lines_run(result);
  if (result.verdict == "inconclusive" && !exercised_nothing(result))
    return fmt::format("Inconclusive: {} had nothing to judge", join(result.unjudged, " and "));
  if (result.verdict == "inconclusive")
    return "Inconclusive: no acquire ever succeeded, so nothing was exercised";
  const auto expecting = std::ranges::count(result.scenarios, true, &ScenarioOutcome::has_expectation);
  const auto unmet = std::ranges::count(result.scenarios, false, &ScenarioOutcome::met);
  if (expecting > 0 && unmet == 0) return "As expected: " + counts;
  if (expecting > 0 && std::ranges::count(result.scenarios, true, &ScenarioOutcome::no_longer_shows) == unmet)
    return fmt::format("The race no longer shows in {}: {}", count_of(unmet, "scenario"), counts);
  if (expecting > 0) return fmt::format("Not as expected in {}: {}", count_of(unmet, "scenario"), counts);
  if (result.verdict == "violated")
    return "Violated: " + counts + (result.cost_rises.empty() ? "" : ", and it costs more") +
           lines_run(result);
  return (result.verdict == "holds" ? "Holds: " : "Nothing new: ") + counts + lines_run(result);
}

std::string effort(const Result& result) {
  const double hours = static_cast<double>(result.stats.simulated_ms) / 3.6e6;
  const std::string sides = !result.base_stats ? ""
                            : result.base_stats->runs == result.stats.runs
                                ? " on each side"
                                : fmt::format(" on the head and {} on the base", result.base_stats->runs);
  return fmt::format("{}{}, {:.{}f} simulated hours, seed {}", count_of(result.stats.runs, "run"), sides,
                     hours, hours < 10 ? 1 : 0, result.seed);
}

std::string what_went_wrong(const Finding& finding) {
  // Only our own opening words are capitalised, never a user's name for a gateway or thread.
  std::string sentence = finding.summary + ".";
  for (const std::string_view site : {"a ", "the ", "with "}) {
    if (sentence.starts_with(site) && !contains(finding.story.lanes, trim(site))) {
      sentence[0] = static_cast<char>(sentence[0] - 'a' + 'A');
    }
  }
  return sentence;
}

std::string what_it_needs(const Finding& finding) {
  const std::string needs =
      finding.faults.empty() ? "It needs no fault."
      : finding.diagnosis.needs.effects.empty()
          ? fmt::format("It needs no fault, only unlucky timing ({}).", fault_list(finding))
          : fmt::format("It needs {} {}.", finding.faults.size() == 1 ? "the fault" : "the faults",
                        fault_list(finding));
  return finding.assumes.empty() ? needs
                                 : fmt::format("{} Assumption: {}.", needs, join(finding.assumes, "; "));
}

std::string fault_list(const Finding& finding) {
  return finding.faults.empty() ? "none" : join(finding.faults, ", ");
}

std::string path_of(const Finding& finding) {
  return join(finding.site.path, " > ");
}

const Story::SourceLine* offending_line(const Finding& finding) {
  const Story& story = finding.story;
  if (story.offending_stack.empty()) return nullptr;
  const Story::SourceLine& source = story.sources[static_cast<size_t>(story.offending_stack.back())];
  return source.file.empty() ? nullptr : &source;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    // A CI runner would take either of these in a log for a command.
    const bool is_command = text.starts_with("##[") || (text.starts_with("::") && trim(shown).empty());
    const size_t length = is_command ? 0 : visible_length(text);
    if (length > 0) {
      shown += text.substr(0, length);
    } else {
      shown += text[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

std::string printable_lines(std::string_view text) {
  std::string shown;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    shown += printable(text.substr(0, end)) + "\n";
    text.remove_prefix(end + 1);
  }
  return shown + printable(text);
}

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

}  // namespace sandglass
