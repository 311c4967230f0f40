#include "cli/publish.hpp"

#include <fmt/core.h>

#include <fstream>
#include <iostream>

#include "campaign/gate/gate.hpp"
#include "campaign/gate/git.hpp"
#include "campaign/search/not_searched.hpp"
#include "cli/setup.hpp"
#include "model/basics/names.hpp"
#include "reports/formats.hpp"
#include "reports/text.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/text_file.hpp"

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

std::string replay_command_for(const Options& options, const Finding& finding, bool needs_config) {
  std::string command =
      fmt::format("{} replay {}", shell_word(options.program), shell_word(finding.counterexample));
  if (!options.adapter.empty()) command += " --adapter " + shell_word(options.adapter);
  if (!options.checkout.empty()) command += " --checkout " + shell_word(options.checkout);
  if (finding.scenario.find(R"("tree": "base")") != std::string::npos)
    command += " --base " + shell_word(options.base);
  if (needs_config && runs_python(options)) command += " --config " + shell_word(options.config);
  if (!options.python.empty()) command += " --python " + shell_word(options.python);
  if (options.no_settings) command += " --no-settings";
  return command;
}

std::filesystem::path code_folder(const Options& options) {
  return options.checkout.empty() ? std::filesystem::absolute(options.adapter).parent_path()
                                  : std::filesystem::path{options.checkout};
}

/// Empty unless the file still has that line.
Excerpt excerpt_around(const Story::SourceLine& source, const std::filesystem::path& folder) {
  constexpr int lines_before = 6;
  constexpr int lines_after = 3;
  constexpr size_t longest_line = 300;
  Excerpt excerpt{std::max(1, source.line - lines_before)};
  bool is_there = false;
  std::ifstream file{folder / source.file};
  std::string line;
  for (int number = 1; number <= source.line + lines_after && std::getline(file, line); ++number) {
    if (number == source.line) is_there = !source.code.empty() && trim(line).starts_with(source.code);
    if (number >= excerpt.first_line)
      excerpt.lines.push_back(line.substr(0, std::min(line.find_last_not_of(" \t\r") + 1, longest_line)));
  }
  return is_there ? excerpt : Excerpt{};
}

ExitCode exit_code_of(const Result& result) {
  if (!fails_gate(result)) return ExitCode::Holds;
  return result.verdict == "error" || result.verdict == "inconclusive" ? ExitCode::Failed
                                                                       : ExitCode::Violated;
}

}  // namespace

std::string command_as_typed(const Options& options) {
  std::string command = shell_word(options.program);
  for (auto word = options.words.begin(); word != options.words.end(); ++word) {
    if (*word == "--shard") {
      ++word;
    } else if (!word->starts_with("--shard=") &&
               !contains(Names{"--fail-fast", "--resume", "--json"}, *word)) {
      command += " " + shell_word(*word);
    }
  }
  return command;
}

void write_output(const Options& options, std::string_view text) {
  if (options.output.empty()) {
    std::cout << text;
  } else {
    write_text_file(options.output, text);
  }
}

ExitCode publish(const Options& options, const OutDirectory& directory, const Scenario& like, Result result,
                 const Stopwatch& since_start, const Options* on_base) {
  const std::filesystem::path out = options.out;
  result.command = options.command;
  result.seed = options.seed;
  if (runs_python(options)) result.in_repository = path_in_repository(code_folder(options));
  result.not_searched = not_searched(like, result);
  // A scenario that says what it expects is judged by that.
  if (std::ranges::none_of(result.scenarios, &ScenarioOutcome::has_expectation) && result.findings.empty() &&
      !result.needed_no_search) {
    for (const std::string& invariant : options.invariants) {
      if (result.stats.judged[invariant] == 0) result.unjudged.push_back(invariant);
    }
  }
  if (options.command == "check" || options.command == "merge") doubt_if_nothing_stopped(result);
  settle_verdict(result);
  for (Finding& finding : result.findings) {
    if (finding.counterexample.empty()) finding.counterexample = directory.save(finding);
    const Options& side = finding.change == "fixed" ? *on_base : options;
    finding.replay = replay_command_for(side, finding, withholds_settings(like));
    if (runs_python(side))
      finding.diagnosis.excerpt = excerpt_around(finding.diagnosis.decided_at, code_folder(side));
  }
  result.wall_seconds = since_start.seconds();

  for (const ReportFormat& format : report_formats()) {
    if (!out.empty() && !format.file_name.empty())
      write_text_file(out / format.file_name, format.write(result));
  }
  directory.remove_earlier_files(result);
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
