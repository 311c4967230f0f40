#include "reports/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/basics/time.hpp"

namespace sandglass {
namespace {

std::string errors_seen(const Result& result) {
  constexpr size_t most_shown = 8;
  std::vector<std::pair<std::string, int64_t>> errors{result.stats.errors.begin(), result.stats.errors.end()};
  std::ranges::stable_sort(errors, std::greater{}, [](const auto& error) { return error.second; });
  errors.resize(std::min(errors.size(), most_shown));
  Table table{{"callers", "saw this error"}};
  for (const auto& [error, count] : errors) table.push_back({std::to_string(count), error});
  return errors.empty() ? "" : format_table(table) + "\n";
}

}  // namespace

std::string format_timeline(const Finding& finding) {
  const Story& story = finding.story;
  std::string text = printable(fmt::format("{} {} {}, in {}", status_of(finding), finding.site.invariant,
                                           finding.id, count_of(finding.count, "run")));
  text += "\n" + printable(what_went_wrong(finding) + " " + what_it_needs(finding)) + "\n";
  Table timeline;
  for (const Story::Moment& moment : story.moments) {
    if (!moment.key) continue;
    const std::string clock = format_clock(Time{from_seconds(moment.seconds)});
    const std::string& lane = story.lanes[static_cast<size_t>(moment.lane)];
    const std::string_view mark = moment.kind == "fault" ? "!" : moment.kind == "violation" ? "X" : "";
    timeline.push_back({fmt::format("{:1} {:>7}", mark, clock), moment.kind == "violation" ? "" : lane,
                        (moment.kind == "log" ? "logs: " : "") + moment.text});
  }
  text += format_table(timeline);
  if (const Story::SourceLine* source = offending_line(finding)) {
    text += printable(fmt::format("  sent by {}:{}", source->file, source->line)) + "\n";
  }
  if (!finding.site.path.empty()) text += "  via " + printable(path_of(finding)) + "\n";
  return finding.replay.empty() ? text : text + "  replay: " + printable(finding.replay) + "\n";
}

std::string format_text(const Result& result, size_t most_timelines) {
  std::string text = printable(result.subject) + "\n\n";
  const bool show_all = result.command == "replay" || most_timelines == SIZE_MAX;
  size_t timelines = 0;
  size_t left_out = 0;
  for (const Finding& finding : result.findings) {
    if (!show_all && !is_new(finding)) continue;
    if (timelines++ < most_timelines) {
      text += format_timeline(finding) + "\n";
    } else {
      ++left_out;
    }
  }
  if (result.findings.size() > 1 || timelines < result.findings.size())
    text += format_table(findings_table(result)) + "\n";
  if (left_out > 0) {
    text += fmt::format("{} not shown; `sandglass report` prints them all.\n\n",
                        count_of(static_cast<int64_t>(left_out), "more timeline"));
  }
  if (compares_costs(result)) text += format_table(cost_table(result)) + "\n";
  if (result.verdict == "inconclusive" || !result.scenarios.empty()) text += errors_seen(result);
  for (const std::string& note : notes_on(result)) text += printable(note) + "\n";
  return text +
         fmt::format("{}. {}, digest {:016x}.\n", headline(result), effort(result), result.stats.digest);
}

std::string format_table(const Table& table) {
  std::vector<size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], printable(row[column]).size());
    }
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t column = 0; column < row.size(); ++column) {
      text += fmt::format("{:{}}  ", printable(row[column]), widths[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace sandglass
