#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "campaign/gate/git.hpp"
#include "campaign/search/check_session.hpp"
#include "campaign/search/find_again.hpp"
#include "campaign/workers/jobs.hpp"
#include "cli/own_output.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"
#include "model/results/cause.hpp"
#include "reports/markdown.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/text_file.hpp"

// `replay --live` and `export`.
namespace sandglass {
namespace {

Campaign one_run_of(const Options& options) {
  Campaign campaign = scenario_campaign(options, options.arguments.front());
  if (!campaign.base.without.empty() || !campaign.base.with.empty())
    throw InputError("real code has no guards or fixes to switch");
  return campaign;
}

/// The plan, or why there is none, as `obstacle` or `never_came`.
Json planned(const Options& options, WorkerPool& workers, Campaign& campaign) {
  renew_if_outdated(workers, campaign, options.arguments.front());
  return workers.ask({{"live", encode(scenario_for(campaign, 0))}});
}

/// What the guest's `sandglass_live` is to play or export, and where it runs.
std::pair<PythonHost, std::string> live_plan(Options options) {
  const bool has_engine = options.command == "replay" && std::erase(options.real, "docker") > 0;
  Campaign campaign = one_run_of(options);
  const std::string& file = options.arguments.front();
  const ProviderInfo& provider = *campaign.base.provider;
  PythonHost host{.python = options.python.empty() ? default_python() : options.python};
  Json plan;
  {
    // With no checkout, the native provider makes the plan, and the interpreter only writes it down.
    Options planning = options;
    if (!runs_python(options)) planning.python.clear();
    WorkerPool workers = workers_for(planning, {campaign});
    plan = planned(options, workers, campaign);
    if (workers.hosts_guest()) host = workers.host();
  }
  if (plan.contains("obstacle"))
    throw InputError(
        fmt::format("{}: it cannot be played live: {}", file, plan["obstacle"].get<std::string>()));
  if (plan.contains("never_came")) {
    throw RunFailure(fmt::format("{}: the order cannot be forced: the event that {} waits for never comes",
                                 file, plan["never_came"].get<std::string>()));
  }
  plan.update({{"command", options.command},
               {"json", options.json},
               {"has_engine", has_engine},
               {"module", provider.application->guest.module},
               {"package", provider.class_path.substr(0, provider.class_path.find('.'))},
               {"import_roots", provider.application->guest.import_roots},
               {"checkout", host.checkout},
               {"adapter", host.adapter}});
  return {host, dump(plan)};
}

/// A child prints the test, so that it is sealed and written here like any other output.
ExitCode export_test(const Options& options) {
  const auto [host, plan] = live_plan(options);
  const int printed = memfd_create("test", MFD_CLOEXEC);
  const pid_t child = printed < 0 ? -1 : fork();
  if (child == 0) {
    dup2(printed, STDOUT_FILENO);
    host.exec_live(plan);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
    throw RunFailure("the process that writes the test did not finish");
  // It has said why.
  if (WEXITSTATUS(status) != 0)
    return WEXITSTATUS(status) == static_cast<int>(ExitCode::BadInput) ? ExitCode::BadInput
                                                                       : ExitCode::Failed;
  const std::string test = read_text_file(fmt::format("/proc/self/fd/{}", printed));
  write_output(options, sealed(Output::Test, fmt::format("{}\n# {}\n", test, blank_seal(Output::Test))));
  return ExitCode::Holds;
}

std::string issue_for(const Options& options) {
  Campaign campaign = one_run_of(options);
  WorkerPool workers = workers_for(options, {campaign});
  const Json plan = planned(options, workers, campaign);
  CheckSession session{workers, {{}, false, true}};
  session.knows_coverage = false;
  session.search(campaign, {.runs = 1}, false);
  session.conclude();
  const Result& result = session.result;
  if (!result.error.empty()) throw RunFailure(result.error);
  if (result.findings.empty())
    throw InputError(fmt::format("{}: its run breaks no invariant, so there is nothing to report",
                                 options.arguments.front()));

  std::vector<Cause> causes = causes_in(result.findings);
  const auto is_played = [&](const Finding* route) {
    return route->cause == plan.value("cause", "") && route->site.invariant == plan.value("violates", "");
  };
  std::ranges::stable_sort(causes, {},
                           [&](const Cause& each) { return std::ranges::none_of(each.routes, is_played); });
  std::ranges::stable_sort(causes.front().routes, std::greater{}, is_played);
  return format_issue(causes.front(), {.is_native = result.is_native,
                                       .commit = workers.hosts_guest() ? commit_of(workers.checkout()) : "",
                                       .config = dump(config_to_json(campaign.base), 2),
                                       .live_seconds = plan.value("until", 0.0),
                                       .why_no_test = plan.value("obstacle", "")});
}

}  // namespace

ExitCode live_command(const Options& options) {
  if (!runs_python(options)) throw InputError("--live plays real code, so it needs --checkout or --adapter");
  const auto [host, plan] = live_plan(options);
  host.exec_live(plan);
}

ExitCode export_command(const Options& options) {
  if (options.format == "pytest") return export_test(options);
  if (options.format != "issue")
    throw InputError("--format: " + unknown_name("format", options.format, {"pytest", "issue"}));
  write_output(options, sealed(Output::Issue, fmt::format("{}\n<!-- {} -->\n", issue_for(options),
                                                          blank_seal(Output::Issue))));
  return ExitCode::Holds;
}

}  // namespace sandglass
