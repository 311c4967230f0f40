#include "cli/user_files.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/format/node.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {
namespace {

namespace fs = std::filesystem;

/// Two paths may lead to one file that is yet to be written.
bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  if (one.empty() || other.empty()) return false;
  if (fs::exists(one, error)) return fs::equivalent(one, other, error);
  const auto whole = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(behind_links(path), error), error);
  };
  return whole(one) == whole(other) && !error;
}

std::vector<fs::path> inputs_of(const Options& options) {
  std::vector<fs::path> inputs{options.config, options.adapter, options.baseline, options.settings_file,
                               options.python, options.base,    options.head};
  const bool reads_results = options.command == "report" || options.command == "merge";
  for (const fs::path argument : options.arguments) {
    inputs.push_back(argument == "-" ? "/dev/stdin" : argument);
    if (reads_results) inputs.push_back(argument / "result.json");
  }
  return inputs;
}

Output kind_of_output(const Options& options) {
  if (options.command == "import") return Output::Scenario;
  if (options.command == "export") return options.format == "pytest" ? Output::Test : Output::Issue;
  return to_lower(options.format) == "json" ? Output::Result : Output::Report;
}

void check_baseline_has_no_comments(const Options& options) {
  std::error_code error;
  if (!fs::is_regular_file(options.baseline, error)) return;
  const std::string text = read_text_file(options.baseline);
  if (Json::accept(text) || !Json::accept(text, /*ignore_comments=*/true)) return;
  throw InputError(
      fmt::format("{}: it has comments, which --update-baseline would drop; move them into the entries' "
                  "\"reason\", or give --force",
                  options.baseline));
}

}  // namespace

bool is_input(const Options& options, const fs::path& file) {
  return std::ranges::any_of(inputs_of(options),
                             [&](const fs::path& input) { return is_same_file(file, input); });
}

bool is_disposable(const Options& options, const fs::path& file, Output kind) {
  return is_own_output(file, kind) && !is_input(options, file);
}

void check_may_replace(const Options& options, const fs::path& given, Output kind) {
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("{}: {}", given.string(), cause));
  };
  std::error_code error;
  // Missing directories are made on writing, and then `new/../file` leads to a file too.
  const fs::path file = fs::exists(given, error) ? given : fs::weakly_canonical(given, error);
  if (fs::is_directory(file, error)) refuse("cannot write it: it is a directory");
  // Not even by force, since the gate would go on to accept whatever it finds.
  if (is_same_file(file, options.baseline))
    refuse("it is the baseline, and this search would replace it; keep the baseline outside --out");
  if (options.force || !fs::is_regular_file(file, error)) return;
  if (is_input(options, file))
    refuse("it is an input of this command; write elsewhere, or give --force to replace it");
  // A result can be told again as any report, but no report gives its result back.
  const bool is_ours =
      is_own_output(file, kind) || (kind == Output::Result && is_own_output(file, Output::Report));
  if (is_ours || fs::is_empty(file, error)) return;
  refuse(fmt::format(
      "it is not {} as sandglass wrote it, so it is kept; write elsewhere, or give --force to replace it",
      in_words(kind)));
}

void check_named_outputs(const Options& options) {
  if (!options.output.empty()) check_may_replace(options, options.output, kind_of_output(options));
  if (options.update_baseline && !options.force) check_baseline_has_no_comments(options);
}

}  // namespace sandglass
