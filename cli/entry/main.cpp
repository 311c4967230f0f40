#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "campaign/workers/interruption.hpp"
#include "campaign/workers/python_host.hpp"
#include "cli/options.hpp"
#include "cli/settings.hpp"
#include "cli/user_files.hpp"
#include "model/basics/names.hpp"
#include "model/catalog/adapter_outline.hpp"
#include "model/invariant.hpp"
#include "reports/text.hpp"
#include "scenarios/format/step_json.hpp"

namespace sandglass {
namespace {

constexpr int most_jobs = 1024;
constexpr int deepest_bound = 8;
/// Larger numbers would not survive a JSON reader that uses doubles.
constexpr int64_t largest_number = int64_t{1} << 53;

using Command = ExitCode (*)(const Options&);

/// A flag that may be repeated, or take a list with commas.
void add_list(CLI::App& app, const char* flag, std::vector<std::string>& values, const char* help) {
  app.add_option(flag, values, help)->allow_extra_args(false)->delimiter(',')->type_name("NAME");
}

CLI::Validator whole_number(int64_t low, int64_t high) {
  const auto check = [=](std::string& text) {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool fits =
        error == std::errc{} && end == text.data() + text.size() && value >= low && value <= high;
    // CLI11 would read a leading zero as octal.
    if (fits) text = std::to_string(value);
    return fits ? std::string{} : fmt::format("expected a whole number from {} to {}", low, high);
  };
  return {check, ""};
}

CLI::Validator not_empty() {
  return {[](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""};
}

void add_subject_flags(CLI::App& app, Options& options) {
  app.add_option("--provider", options.provider,
                 fmt::format("see `list providers`; {} by default", providers().front().name))
      ->type_name("NAME");
  app.add_option("--backend", options.backend, "where its sandboxes run, if it has a choice")
      ->type_name("NAME");
  app.add_option("--caller", options.caller,
                 fmt::format("for {}; see `list callers`", applications_with_caller_policies()))
      ->type_name("NAME");
  app.add_option("--config", options.config, "the application's config file, or the provider's settings")
      ->type_name("FILE");
  app.add_option("--preempt", options.preempt, "where threads may switch: none, locks (the default) or lines")
      ->type_name("NAME");
  add_list(app, "--invariant", options.invariants, "judge only these");
}

void add_guest_flags(CLI::App& app, Options& options) {
  app.add_option("--adapter", options.adapter, "run your own provider through this Python file")
      ->type_name("FILE");
  app.add_option("--python", options.python, "the interpreter that runs a checkout")->type_name("EXE");
  add_list(app, "--real", options.real,
           "run this installed package, and not its stand-in; with --live, `docker` is an engine");
}

void add_output_flags(CLI::App& app, Options& options) {
  add_guest_flags(app, options);
  app.add_option("--baseline", options.baseline, "findings that are known")->type_name("FILE");
  app.add_option("--out", options.out, "where to write counterexamples and reports")->type_name("DIR");
  app.add_flag("--json", options.json, "print the result as JSON, and nothing else");
  app.add_option("--jobs", options.jobs, "worker processes; all cores by default")
      ->transform(whole_number(1, most_jobs));
}

void add_checkout_flag(CLI::App& app, Options& options) {
  app.add_option("--checkout", options.checkout, "run this tree's own Python, and not the native provider")
      ->type_name("DIR");
}

void add_switch_flags(CLI::App& app, Options& options) {
  add_list(app, "--without", options.without, "switch off a guard of the native provider");
  add_list(app, "--with", options.with, "switch on one of its fixes, or `all`");
}

void add_search_flags(CLI::App& app, Options& options) {
  CLI::Option* runs =
      app.add_option("--runs", options.runs, "how many runs")->transform(whole_number(1, largest_number));
  app.add_option("--time", options.time, "search for this long, such as 30s; shrinking follows")
      ->type_name("DURATION")
      ->excludes(runs);
  app.add_option("--seed", options.seed, "1 by default")->transform(whole_number(0, largest_number));
  app.add_flag("--no-shrink", options.no_shrink, "tell each finding as it ran");
  CLI::Option* update =
      app.add_flag("--update-baseline", options.update_baseline, "write every finding into the baseline");
  app.add_option("--reason", options.reason, "why the new entries are accepted")->needs(update);
}

void add_profile_flags(CLI::App& app, Options& options) {
  app.add_option("--profile", options.profile, "steady, standard (the default) or hostile")
      ->type_name("NAME");
  app.add_option("--strategy", options.strategy, "see `list strategies`")->type_name("NAME");
  add_list(app, "--fault", options.faults, "inject only these, or `none`");
  app.add_option("--gateways", options.gateways, "this many, and not a drawn number")
      ->transform(whole_number(1, most_gateways));
}

void add_budget_of_each_search(CLI::App& app, Options& options) {
  app.add_option("--runs", options.runs, "for each search")->transform(whole_number(1, largest_number));
  app.add_option("--seed", options.seed, "1 by default")->transform(whole_number(0, largest_number));
  app.add_option("--jobs", options.jobs, "worker processes; all cores by default")
      ->transform(whole_number(1, most_jobs));
}

CLI::App* add_advise_command(CLI::App& app, Options& options) {
  CLI::App* advise =
      app.add_subcommand("advise", "Say which causes apply to a deployment, and what removes each");
  const auto add_file = [&](const char* flag, std::string& value, const char* help) {
    advise->add_option(flag, value, help)->type_name("FILE");
  };
  add_file("--config", options.config, "the application's config file, or the provider's settings");
  add_file("--env-file", options.env_file, "its environment file");
  add_file("--compose", options.compose, "its Compose file");
  add_file("--helm-values", options.helm_values, "its Helm values");
  advise->add_option("--gateways", options.gateways, "how many there are, whatever those files say")
      ->transform(whole_number(1, most_gateways));
  advise->add_option("--provider", options.provider, "see `list providers`")->type_name("NAME");
  advise->add_option("--caller", options.caller, "see `list callers`")->type_name("NAME");
  advise->add_option("--profile", options.profile, "steady, standard (the default) or hostile")
      ->type_name("NAME");
  advise->add_option("--python", options.python, "the interpreter that runs a checkout")->type_name("EXE");
  add_budget_of_each_search(*advise, options);
  advise->add_flag("--json", options.json, "print the result as JSON, and nothing else");
  add_checkout_flag(*advise, options);
  return advise;
}

CLI::App* add_init_command(CLI::App& app, Options& options) {
  CLI::App* init = app.add_subcommand("init", "Write a project's settings, baseline and CI workflow");
  init->add_option("DIR", options.arguments, "the checkout; the present directory by default")->expected(1);
  init->add_option("--action", options.action, "where the workflow gets sandglass")
      ->type_name("OWNER/NAME@REF");
  init->add_option("--baseline", options.baseline, "sandglass-baseline.json by default")->type_name("FILE");
  add_budget_of_each_search(*init, options);
  add_checkout_flag(*init, options);
  add_subject_flags(*init, options);
  add_guest_flags(*init, options);
  add_profile_flags(*init, options);
  return init;
}

std::vector<std::pair<CLI::App*, Command>> add_commands(CLI::App& app, Options& options) {
  CLI::App* init = add_init_command(app, options);
  CLI::App* check = app.add_subcommand("check", "Search generated scenarios for violations");
  CLI::App* run = app.add_subcommand("run", "Search what the given scenarios leave open");
  CLI::App* replay = app.add_subcommand("replay", "Make exactly one run of a counterexample");
  CLI::App* diff =
      app.add_subcommand("diff", "Sort the causes of two trees or configs into fixed, new and unchanged");
  CLI::App* export_race =
      app.add_subcommand("export", "Write a counterexample as a test, or as a report to file");
  CLI::App* advise = add_advise_command(app, options);
  CLI::App* report = app.add_subcommand("report", "Write a result in another format");
  CLI::App* merge = app.add_subcommand("merge", "Join the results of a campaign's shards");
  CLI::App* import_logs = app.add_subcommand("import", "Write a scenario from gateway logs");
  CLI::App* schema = app.add_subcommand("schema", "Print the JSON Schema of scenarios, for editors");
  CLI::App* doctor = app.add_subcommand("doctor", "List what in a checkout or adapter cannot be simulated");
  CLI::App* list = app.add_subcommand("list", "Show what sandglass knows");

  run->add_option("SCENARIO", options.arguments, "a file, or a name from `list scenarios`")->required();
  CLI::Option* exhaustive = run->add_option("--exhaustive", options.exhaustive,
                                            "make every run with up to this many reorderings and faults")
                                ->transform(whole_number(1, deepest_bound));
  add_list(*run, "--fault", options.faults, "the faults that --exhaustive places");
  run->get_option("--fault")->needs(exhaustive);
  check->add_flag("--fail-fast", options.fail_fast,
                  "stop at the first violation that the baseline cannot account for");
  check->add_option("--shard", options.shard, "make part K of N, for `merge`")->type_name("K/N");
  check->add_flag("--resume", options.resume, "go on from where the search under --out stopped");
  merge->add_option("RESULT", options.arguments, "each shard's result.json, or its directory")->required();
  replay->add_option("COUNTEREXAMPLE", options.arguments)->required()->expected(1);
  replay->add_flag("--calls", options.calls, "print every call on the world, and judge nothing");
  replay->add_flag("--log", options.log, "print what the provider logs, and judge nothing")
      ->excludes("--calls");
  export_race->add_option("COUNTEREXAMPLE", options.arguments)->required()->expected(1);
  export_race->add_option("--format", options.format, "pytest or issue")->required()->type_name("NAME");
  export_race->add_option("--output", options.output, "standard output by default")->type_name("FILE");
  replay->preparse_callback([&](size_t /*arguments*/) { options.out.clear(); });
  diff->add_option("--base", options.base, "before a change: a tree, a git revision of the head, or a config")
      ->required()
      ->type_name("DIR|REVISION|FILE");
  diff->add_option("--max-failed-rise", options.max_failed_rise, "in percent of all callers; 1 by default")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("NUMBER");
  diff->add_option("--max-acquire-rise", options.max_acquire_rise, "in percent of the mean; 25 by default")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("NUMBER");
  diff->add_option("--max-leak-rise", options.max_leak_rise,
                   "in percent of the leaked sandbox time; 25 by default")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("NUMBER");
  for (CLI::App* command : {check, diff, merge})
    add_list(*command, "--unchecked", options.unchecked,
             "a file or function in which a change may go unsearched");
  merge->add_flag("--no-shrink", options.no_shrink,
                  "tell each finding as it ran; so it is if the shards did");
  diff->add_flag("--rolling", options.rolling, "also search old and new gateways side by side");
  for (CLI::App* command : {run, replay})
    command->add_option("--base", options.base, "the tree for gateways that start with \"tree\": \"base\"")
        ->type_name("DIR");
  diff->add_option("--head", options.head, "after it: a tree, the present directory by default; or a config")
      ->type_name("DIR|FILE");
  report->add_option("RESULT", options.arguments, "result.json, or its directory")->required()->expected(1);
  report->add_option("--format", options.format, "text, markdown, html, junit, github or json")
      ->type_name("NAME");
  report->add_option("--output", options.output, "standard output by default")->type_name("FILE");
  import_logs->add_option("LOG", options.arguments, "a file, or - for standard input")->required();
  import_logs->add_option("--output", options.output, "standard output by default")->type_name("FILE");
  import_logs->add_option("--sandbox", options.sandboxes, "only the lines about these")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("ID");
  import_logs->add_option("--since", options.since, "such as '2026-07-15 09:30', in the log's own time")
      ->type_name("TIME");
  import_logs->add_option("--until", options.until, "likewise")->type_name("TIME");
  list->add_option("WHAT", options.arguments,
                   "providers, scenarios, invariants, faults, events, profiles, strategies, guards, fixes, "
                   "callers or known")
      ->required()
      ->expected(1);
  list->add_flag("--json", options.json, "print the list as JSON");
  list->add_option("--baseline", options.baseline, "whose entries `known` lists")->type_name("FILE");
  import_logs->add_option("--provider", options.provider, "whose log it is; see `list providers`")
      ->type_name("NAME");
  import_logs->add_option("--backend", options.backend, "where its sandboxes ran")->type_name("NAME");
  import_logs->add_option("--config", options.config, "the settings that it ran with")->type_name("FILE");

  for (CLI::App* command : {check, run, replay, diff, merge, doctor, export_race, import_logs})
    add_checkout_flag(*command, options);
  for (CLI::App* command : {check, run, replay}) add_switch_flags(*command, options);
  for (CLI::App* command : {check, run, replay, diff, merge}) add_output_flags(*command, options);
  for (CLI::App* command : {check, run, replay, diff, doctor, export_race})
    add_subject_flags(*command, options);
  for (CLI::App* command : {doctor, export_race, import_logs}) add_guest_flags(*command, options);
  replay->add_flag("--live", options.live, "play it with real processes, on the real clock")
      ->excludes("--calls", "--log", "--baseline", "--out", "--invariant");
  for (CLI::App* command : {check, diff}) add_profile_flags(*command, options);
  for (CLI::App* command : {check, run, diff}) add_search_flags(*command, options);
  check->get_option("--shard")->excludes("--update-baseline");
  for (CLI::App* command : {check, run, replay, diff, merge, doctor, export_race, advise, import_logs})
    command->add_flag("--no-settings", options.no_settings, "pass over sandglass.toml and [tool.sandglass]");
  for (CLI::App* command : {check, run, replay, diff, merge, init, export_race, import_logs, report})
    command->add_flag("--force", options.force, "let an output replace a file that is yours");
  // An empty value, as from an unset shell variable, must not quietly stand for the default.
  for (CLI::App* command : app.get_subcommands({})) {
    for (CLI::Option* option : command->get_options()) {
      if (option->get_expected_min() > 0 && option->get_name() != "--reason") option->check(not_empty());
    }
  }
  return {{merge, merge_command},   {check, check_command},        {run, run_command},
          {replay, replay_command}, {diff, diff_command},          {report, report_command},
          {list, list_command},     {import_logs, import_command}, {schema, schema_command},
          {doctor, doctor_command}, {export_race, export_command}, {advise, advise_command},
          {init, init_command}};
}

/// Gives the flags that were left out their values from the project's settings.
void take_settings(CLI::App& command, Options& options) {
  const bool is_init = options.command == "init";
  if (options.no_settings || (!is_init && command.get_option_no_throw("--no-settings") == nullptr)) return;
  const std::filesystem::path file =
      is_init ? settings_file_in(project_of(options)) : nearest_settings_file();
  if (file.empty()) return;
  options.settings_file = file;
  const auto is_given = [&](const std::string& flag) {
    const CLI::Option* option = flag.empty() ? nullptr : command.get_option_no_throw(flag);
    return option != nullptr && option->count() > 0;
  };
  for (const Setting& setting : settings_for(options, file, is_given)) {
    try {
      if (CLI::Option* option = command.get_option_no_throw(setting.flag))
        option->add_result(setting.values)->run_callback();
    } catch (const CLI::ParseError& error) {
      const std::string_view cause = error.what();
      throw InputError(fmt::format("{}: {}", setting.place, cause.substr(cause.find(": ") + 2)));
    }
  }
  std::cerr << "sandglass: with the settings of " << printable(file.string()) << '\n';
}

/// The GitHub Action names one, since a gate on the native model would pass whatever the project's code does.
void take_default_checkout(Options& options) {
  const char* checkout = std::getenv("SANDGLASS_DEFAULT_CHECKOUT");
  if (checkout != nullptr && options.command == "check" && options.checkout.empty() &&
      options.adapter.empty())
    options.checkout = checkout;
}

/// Names the first word that CLI11 did not know, with a suggestion; or else repeats its complaint.
std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const auto chosen = app.get_subcommands();
  const std::vector<std::string> extras = app.remaining(true);
  if (extras.empty()) return chosen.empty() ? "name a command; see `sandglass --help`" : error.what();
  std::vector<std::string> known;
  if (chosen.empty()) {
    for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
    return unknown_name("command", extras.front(), {known.begin(), known.end()});
  }
  if (!extras.front().starts_with('-')) return fmt::format("unexpected argument '{}'", extras.front());
  for (const CLI::Option* option : chosen.front()->get_options()) {
    if (option->nonpositional()) known.push_back(option->get_name());
  }
  return unknown_name("flag", extras.front(), {known.begin(), known.end()});
}

/// Starts the command again each time that a stand-in gives way to the real package.
ExitCode run_on_what_it_needs(Command command, Options options) {
  while (true) {
    try {
      return command(options);
    } catch (const NeedsRealPackage& need) {
      if (contains(options.real, need.package)) throw;
      std::cerr << "sandglass: " << printable(need.what()) << "; starting again with --real " << need.package
                << '\n';
      options.real.push_back(need.package);
    }
  }
}

ExitCode parse_and_run(int count, char** words) {
  Options options;
  options.program = words[0];
  options.words.assign(words + 1, words + count);
  CLI::App app{"A deterministic simulator for the code that hands out agent sandboxes.", "sandglass"};
  app.set_version_flag("--version", "sandglass " SANDGLASS_VERSION);
  app.require_subcommand(1);
  const auto commands = add_commands(app, options);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitCode::Holds;
  } catch (const CLI::ParseError& error) {
    throw InputError(explain(app, error));
  }
  const auto chosen =
      std::ranges::find_if(commands, [](const auto& command) { return command.first->parsed(); });
  options.command = chosen->first->get_name();
  if (options.command == "init" && options.arguments.empty()) options.arguments = {project_of(options)};
  take_settings(*chosen->first, options);
  take_default_checkout(options);
  if (options.update_baseline && options.baseline.empty())
    throw InputError("--update-baseline requires --baseline");
  check_named_outputs(options);
  adopt_adapter_outline(
      options.adapter.empty() ? "" : outline_of_adapter(options.adapter, options.checkout, options.python));
  add_own_invariants();
  if (contains(Names{"check", "run", "diff"}, options.command)) catch_interruptions();
  const ExitCode code = run_on_what_it_needs(chosen->second, std::move(options));
  if (!std::cout.flush()) throw InputError("cannot write to standard output");
  end_if_interrupted();
  return code;
}

}  // namespace
}  // namespace sandglass

int main(int argc, char** argv) {
  using sandglass::ExitCode;
  // A write past the limit on a file's size then fails like any other, and is reported.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return static_cast<int>(sandglass::parse_and_run(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "sandglass: " << sandglass::printable_lines(error.what()) << '\n';
    const bool bad_input = dynamic_cast<const sandglass::InputError*>(&error) != nullptr;
    return static_cast<int>(bad_input ? ExitCode::BadInput : ExitCode::Failed);
  }
}
