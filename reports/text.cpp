#include "reports/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/basics/time.hpp"

namespace sandglass {
namespace {

std::string errors_seen(const Result& result) {
  constexpr size_t most_shown = 8;
  const Table table = error_table(result, most_shown);
  return table.size() == 1 ? "" : format_table(table) + "\n";
}

}  // namespace

std::string format_timeline(const Finding& finding) {
  std::string text = printable(fmt::format("{} {} {}, in {}", status_of(finding), finding.site.invariant,
                                           finding.id, count_of(finding.count, "run")));
  text += "\n" + printable(what_went_wrong(finding) + " " + what_it_needs(finding)) + "\n";
  text += format_key_steps(finding.story);
  if (const Story::SourceLine* source = offending_line(finding)) {
    text += printable(fmt::format("  sent by {}:{}", source->file, source->line)) + "\n";
  }
  if (!finding.site.path.empty()) text += "  via " + printable(path_of(finding)) + "\n";
  return finding.replay.empty() ? text : text + "  replay: " + printable(finding.replay) + "\n";
}

std::string format_cause(const Cause& cause) {
  std::string text = printable(heading_of(cause)) + "\n";
  for (const auto& [label, fact] : facts_of(cause, cause.lead()))
    text += printable(fmt::format("  {}: {}", label, fact)) + "\n";
  return text + "\n" + format_timeline(cause.lead());
}

std::string format_key_steps(const Story& story) {
  Table timeline;
  for (const Story::Moment& moment : story.moments) {
    if (!moment.key) continue;
    const std::string clock = format_clock(Time{from_seconds(moment.seconds)});
    const std::string& lane = story.lanes[static_cast<size_t>(moment.lane)];
    const std::string_view mark = moment.kind == "fault"       ? "!"
                                  : moment.kind == "violation" ? "X"
                                  : moment.decides             ? ">"
                                                               : "";
    timeline.push_back({fmt::format("{:1} {:>7}", mark, clock), moment.kind == "violation" ? "" : lane,
                        (moment.kind == "log" ? "logs: " : "") + moment.text});
  }
  return format_table(timeline);
}

std::string format_text(const Result& result, size_t most_timelines) {
  std::string text = printable(result.subject) + "\n\n";
  const bool show_all = result.command == "replay" || most_timelines == SIZE_MAX;
  const std::vector<Cause> causes = causes_in(result.findings);
  if (causes.size() > 1 || (!causes.empty() && !show_all && causes.front().status != "new"))
    text += format_table(causes_table(causes)) + "\n";
  size_t timelines = 0;
  size_t left_out = 0;
  for (const Cause& cause : causes) {
    if (cause.status == "fixed" && !show_all)
      text += printable(fmt::format("fixed {}: {}", cause.id, cause.lead().evidence)) + "\n\n";
    if (!show_all && cause.status != "new") continue;
    if (timelines++ >= most_timelines) {
      ++left_out;
      continue;
    }
    text += format_cause(cause) + "\n";
    for (const Finding* route : std::span{cause.routes}.subspan(1)) {
      if (show_all) text += format_timeline(*route) + "\n";
    }
  }
  if (left_out > 0) {
    text += fmt::format("{} not told; `sandglass report` tells each cause and route.\n\n",
                        count_of(static_cast<int64_t>(left_out), "more cause"));
  }
  if (compares_costs(result)) text += format_table(cost_table(result)) + "\n";
  if (result.verdict == "inconclusive" || !result.scenarios.empty() || result.base_stats)
    text += errors_seen(result);
  for (const std::string& note : notes_on(result)) text += printable(note) + "\n";
  for (const std::string& rise : result.cost_rises) text += printable(rise) + "\n";
  for (const std::string& line : scope_of(result)) text += printable(line) + "\n";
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
