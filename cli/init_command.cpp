#include <fmt/core.h>

#include <iostream>

#include "cli/settings.hpp"
#include "cli/setup.hpp"
#include "cli/templates.hpp"
#include "cli/workflow.hpp"
#include "model/basics/names.hpp"
#include "reports/text.hpp"
#include "scenarios/format/text_file.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view adapter_file_name = "provider_adapter.py";

/// A link to nowhere is a file too.
bool is_taken(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

void say(const std::string& line) {
  std::cout << printable(line) << '\n';
}

void write_unless_there(const fs::path& path, std::string_view text) {
  if (is_taken(path)) return say(fmt::format("kept {}", path.string()));
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  write_text_file(path, text);
  say(fmt::format("wrote {}", path.string()));
}

std::string template_named(std::string_view name) {
  return std::string{find_named(template_files(), "template", name).text};
}

/// The top of the project's git repository; or the project, if it is in none.
fs::path repository_of(const fs::path& project) {
  fs::path top = project;
  while (top.has_relative_path() && !is_taken(top / ".git")) top = top.parent_path();
  return is_taken(top / ".git") ? top : project;
}

/// Moves into the project, and makes each path of the flags one from there, if it is in the repository.
void enter_project(Options& options) {
  const fs::path project = fs::absolute(project_of(options)).lexically_normal();
  if (options.checkout.empty()) options.checkout = project;
  const auto seen_from_project = [&](std::string& path) {
    if (path.empty()) return;
    // Links are not followed: a virtual environment's python is one.
    const fs::path whole = fs::absolute(path).lexically_normal();
    const bool is_outside = *whole.lexically_relative(repository_of(project)).begin() == "..";
    path = is_outside ? whole : whole.lexically_relative(project);
  };
  for (std::string* path : {&options.checkout, &options.adapter, &options.config, &options.baseline})
    seen_from_project(*path);
  if (options.python.find('/') != std::string::npos) {
    seen_from_project(options.python);
    if (options.python.find('/') == std::string::npos) options.python.insert(0, "./");
  }
  std::error_code error;
  fs::current_path(project, error);
  if (error) throw InputError(fmt::format("{}: {}", project_of(options), error.message()));
}

/// False if sandglass does not know the code, which then gets an adapter to fill in.
bool choose_subject(Options& options) {
  if (!options.adapter.empty()) return is_taken(options.adapter);
  if (!options.provider.empty()) return true;
  if (!providers_in(options.checkout).empty()) return true;
  options.adapter = adapter_file_name;
  return is_taken(options.adapter);
}

ExitCode accept_todays_causes(const Options& options) {
  Options search = options;
  // A config names its own provider. The settings get none, so that `diff` can search each that is touched.
  if (search.adapter.empty() && search.provider.empty() && search.config.empty()) {
    const Names found = providers_in(search.checkout);
    search.provider = found.front();
    say(fmt::format("found {}; checking {}{}", join(found, ", "), search.provider,
                    found.size() > 1 ? ", since --provider names no other" : ""));
  }
  search.command = "check";
  search.update_baseline = true;
  search.reason = "known when sandglass was set up";
  search.out = "sandglass-out/init";
  const ExitCode code = check_command(search);
  // A search that broke down or judged nothing has made no baseline.
  std::error_code error;
  if (code != ExitCode::Holds) fs::remove(options.baseline, error);
  return code;
}

/// They are committed, so they are to hold on other machines too.
void write_settings(Options options) {
  const std::string python = options.python.find('/') == std::string::npos ? "" : options.python;
  if (!python.empty()) options.python.clear();
  write_unless_there(settings_file_name, format_settings(options));
  if (!python.empty()) {
    say(fmt::format(
        "  It names no Python, since {} is on this machine only. If sandglass finds another, give "
        "--python again.",
        python));
  }
  for (const std::string& path : {options.checkout, options.adapter, options.config, options.baseline}) {
    if (path.starts_with('/'))
      say(fmt::format("  {} is outside the repository. Move it in, or CI will not find it.", path));
  }
}

void write_workflow(const Options& options) {
  const fs::path project = fs::current_path();
  const fs::path top = repository_of(project);
  const fs::path path = (top / ".github/workflows/sandglass.yml").lexically_relative(project);
  const bool is_new = !is_taken(path);
  write_unless_there(path, format_workflow(options, project, top));
  if (is_new && options.action == Options{}.action)
    say("  In it, replace OWNER/sandglass with the repository where you keep sandglass.");
}

}  // namespace

std::string project_of(const Options& options) {
  return !options.arguments.empty() ? options.arguments.front()
         : options.checkout.empty() ? "."
                                    : options.checkout;
}

ExitCode init_command(const Options& given) {
  Options options = given;
  enter_project(options);
  const bool can_search = choose_subject(options);
  const fs::path settings = settings_file_in({});
  const bool names_baseline = settings.empty() || !options.baseline.empty();
  if (options.baseline.empty()) options.baseline = "sandglass-baseline.json";
  if (!can_search) write_unless_there(options.adapter, template_named("adapter"));

  if (can_search && !is_taken(options.baseline)) {
    if (const ExitCode code = accept_todays_causes(options); code != ExitCode::Holds) return code;
    say(fmt::format("wrote {}, which accepts those causes", options.baseline));
  } else {
    write_unless_there(options.baseline, format_baseline({}));
  }
  if (settings.empty()) {
    write_settings(options);
  } else {
    say(fmt::format("kept {}", settings.string()));
  }
  if (!names_baseline) say(fmt::format("  Add to it: baseline = \"{}\"", options.baseline));
  write_workflow(options);
  say(can_search ? "Commit these. `sandglass check` now fails on a new cause."
                 : fmt::format("Fill in {}, and then run `sandglass check`.", options.adapter));
  return ExitCode::Holds;
}

}  // namespace sandglass
