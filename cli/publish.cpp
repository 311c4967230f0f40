#include "cli/publish.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "cli/interruption.hpp"
#include "model/invariant.hpp"
#include "reports/formats.hpp"
#include "reports/result_json.hpp"
#include "reports/text.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"
#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr size_t timelines_on_terminal = 3;

std::string shell_word(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@";
  if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos) return std::string{word};
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string{"'\\''"} : std::string{letter};
  return quoted + "'";
}

std::string replay_command_for(const Options& options, const Finding& finding) {
  std::string command =
      fmt::format("{} replay {}", shell_word(options.program), shell_word(finding.counterexample));
  const std::string& side = finding.change == "fixed" ? options.base : options.head;
  const std::string& checkout = finding.change.empty() ? options.checkout : side;
  if (!options.adapter.empty()) command += " --adapter " + shell_word(options.adapter);
  if (!checkout.empty()) command += " --checkout " + shell_word(checkout);
  if (!options.python.empty()) command += " --python " + shell_word(options.python);
  return command;
}

/// New ones first; then the gravest invariant, the fewest faults and the most runs.
void sort_findings(std::vector<Finding>& findings) {
  const Names statuses{"new", "fixed", "unchanged", "known"};
  const Names gravity = names_of(invariants());
  std::ranges::sort(findings, {}, [&](const Finding& finding) {
    return std::tuple{std::ranges::find(statuses, status_of(finding)),
                      std::ranges::find(gravity, finding.site.invariant), finding.faults.size(),
                      -finding.count, finding.id};
  });
}

std::string verdict_of(const Result& result) {
  if (!result.error.empty()) return "error";
  if (std::ranges::any_of(result.findings, is_new)) return "violated";
  if (result.interrupted || result.stats.total().acquires == 0) return "inconclusive";
  const bool any_left =
      std::ranges::any_of(result.findings, [](const Finding& one) { return one.change != "fixed"; });
  return any_left ? "known" : "holds";
}

ExitCode exit_code_of(const Result& result) {
  if (!fails_gate(result)) return ExitCode::Holds;
  return result.verdict == "error" || result.verdict == "inconclusive" ? ExitCode::Failed
                                                                       : ExitCode::Violated;
}

/// Whether the entry's race is among the findings, be it in a form that needs fewer faults.
bool occurs(const Baseline::Entry& entry, const Result& result) {
  return std::ranges::any_of(result.findings, [&](const Finding& finding) {
    const bool same_race = finding.site == entry.site &&
                           (includes(entry.faults, finding.faults) || includes(finding.faults, entry.faults));
    return finding.change != "fixed" && (finding.id == entry.id || same_race);
  });
}

void update_baseline(const Options& options, Baseline& baseline, const Result& result) {
  for (Baseline::Entry& entry : baseline.entries) {
    entry.fixed = entry.fixed || std::ranges::count(result.no_longer_seen, entry.id, &Absentee::id) > 0;
  }
  for (const Finding& finding : result.findings) {
    if (finding.change == "fixed" || baseline.accepting(finding) != nullptr) continue;
    std::erase_if(baseline.entries, [&](const Baseline::Entry& entry) { return entry.id == finding.id; });
    const std::string reason =
        options.reason.empty() ? "accepted with --update-baseline; say why here" : options.reason;
    baseline.entries.push_back({finding.id, finding.site, finding.faults, finding.summary, reason, false,
                                parse_scenario(finding.scenario, finding.id)});
  }
  if (!result.strategy.empty()) baseline.strategy = result.strategy;
  if (baseline.strategy.empty()) baseline.strategy = usual_strategy;
  write_text_file(options.baseline, format_baseline(baseline));
}

}  // namespace

void check_out_directory(const Options& options) {
  std::error_code error;
  std::filesystem::create_directories(options.out, error);
  if (error || access(options.out.c_str(), W_OK) != 0) {
    throw InputError(fmt::format("--out {}: cannot write there: {}", options.out,
                                 error ? error.message() : std::generic_category().message(errno)));
  }
}

std::filesystem::path found_so_far(const Options& options) {
  return std::filesystem::path{options.out} / "sandglass-found-so-far";
}

void apply_baseline(const Options& options, Baseline baseline, const Scenario* like, Result& result) {
  // After a breakdown, an entry that was not seen may simply not have been tried.
  const bool whole = result.error.empty() && !interrupted();
  if (like != nullptr && whole && !options.fail_fast && options.shard.empty()) {
    for (const Baseline::Entry& entry : baseline.entries) {
      if (entry.fixed || !entry.concerns(*like, options.invariants) || occurs(entry, result)) continue;
      result.no_longer_seen.push_back({entry.id, entry.site.invariant, entry.summary});
    }
  }
  if (options.update_baseline && whole) {
    sort_findings(result.findings);
    update_baseline(options, baseline, result);
  }
  for (Finding& finding : result.findings) {
    const Baseline::Entry* entry = baseline.accepting(finding);
    finding.known = entry != nullptr;
    if (entry != nullptr) finding.reason = entry->reason;
  }
}

Result read_result(std::filesystem::path file) {
  std::error_code error;
  if (std::filesystem::is_directory(file, error)) file /= "result.json";
  const Node root = Node::parse_json(read_text_file(file), file);
  root.check_format("result");
  return result_from_json(root.json(), file);
}

ExitCode publish(const Options& options, Result result, const Stopwatch& since_start) {
  const std::filesystem::path out = options.out;
  result.command = options.command;
  result.seed = options.seed;
  result.interrupted = interrupted();
  result.verdict = verdict_of(result);
  sort_findings(result.findings);
  for (Finding& finding : result.findings) {
    if (finding.counterexample.empty()) {
      finding.counterexample = out / (finding.id + ".json");
      write_text_file(finding.counterexample, finding.scenario);
    }
    finding.replay = replay_command_for(options, finding);
  }
  result.wall_seconds = since_start.seconds();

  for (const ReportFormat& format : report_formats()) {
    if (!out.empty() && !format.file_name.empty())
      write_text_file(out / format.file_name, format.write(result));
  }
  std::error_code ignored;
  if (!out.empty()) std::filesystem::remove_all(found_so_far(options), ignored);
  if (options.json) {
    std::cout << find_named(report_formats(), "format", "json").write(result);
  } else {
    std::cout << format_text(result, timelines_on_terminal);
    if (!out.empty())
      std::cout << printable(fmt::format("Report: {}", (out / "report.html").string())) << '\n';
  }
  if (!result.error.empty()) std::cerr << "sandglass: " << printable_lines(result.error) << '\n';
  return exit_code_of(result);
}

}  // namespace sandglass
