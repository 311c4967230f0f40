#include <fmt/core.h>

#include <iostream>

#include "campaign/search/check_session.hpp"
#include "campaign/search/expectation.hpp"
#include "campaign/search/find_again.hpp"
#include "campaign/search/log_search.hpp"
#include "campaign/search/parallel_explore.hpp"
#include "cli/baseline_gate.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"
#include "logs/evidence.hpp"
#include "model/basics/names.hpp"

// `run` and `replay`.
namespace sandglass {
namespace {

constexpr uint64_t default_scenario_runs = 200;
constexpr uint64_t most_exhaustive_runs = 1'000'000;

ExitCode print_record(WorkerPool& workers, const Campaign& campaign, Record record) {
  std::cout << record_run(workers, scenario_for(campaign, 0), record);
  return ExitCode::Holds;
}

struct Searched {
  SearchResult searched;
  int64_t log_matched = 0;
  bool complete = false;
  std::string log_doubt{};
};

Searched search_scenario(const Options& options, CheckSession& session, WorkerPool& workers,
                         const Campaign& campaign) {
  const auto share_of = [&](uint64_t default_runs) {
    Budget budget = budget_from(options, default_runs);
    budget.seconds /= static_cast<double>(options.arguments.size());
    return budget;
  };
  if (options.exhaustive > 0) {
    Explored explored = explore_all(workers, {campaign, options.exhaustive}, share_of(most_exhaustive_runs));
    session.add(campaign, explored.searched);
    return {std::move(explored.searched), 0, explored.complete};
  }
  if (campaign.base.log.empty()) return {session.search(campaign, share_of(default_scenario_runs))};
  // Only the closest run is judged: the others are guesses that the log does not bear out.
  Match match = search_for_log(workers, campaign, share_of(default_runs_for(campaign.base)));
  Campaign closest = campaign;
  closest.base = std::move(match.pinned);
  if (const FaultNames faults = faults_in(closest.base); !faults.empty())
    session.result.notes.push_back("to log what the log has, the closest run needs " + join(faults, ", "));
  SearchResult searched = session.search(closest, {.runs = 1});
  if (campaign.only_invariants.empty() || contains(campaign.only_invariants, "no-leak")) {
    for (Scenario& run : runs_before_silences(closest.base, campaign.base.log)) {
      const Campaign earlier{.kind = closest.kind, .base = std::move(run), .only_invariants = {"no-leak"}};
      searched.add(session.search(earlier, {.runs = 1}));
    }
  }
  if (match.doubt.empty() && searched.violations.empty()) {
    if (match.possible_harm.empty()) {
      session.result.notes.emplace_back(
          "this clears only what the log tells: a cancelled or stalled caller can meet a race and log "
          "nothing");
    } else {
      match.doubt = "the closest run holds, but " + match.possible_harm;
    }
  }
  return {std::move(searched), match.in_order, false, match.doubt};
}

std::string describe_bound(const Options& options, const Searched& search) {
  const std::string bound =
      fmt::format("up to {} among reorderings{}{}", count_of(options.exhaustive, "departure"),
                  options.faults.empty() ? "" : " and ", join(options.faults, ", "));
  const std::string runs = count_of(search.searched.stats.runs, "run");
  return search.complete
             ? fmt::format("complete to this bound, in {}: {}", runs, bound)
             : fmt::format("NOT complete: the search stopped after {}, short of all with {}", runs, bound);
}

}  // namespace

ExitCode run_command(const Options& options) {
  const Stopwatch stopwatch;
  std::vector<Campaign> campaigns;
  campaigns.reserve(options.arguments.size());
  for (const std::string& scenario : options.arguments)
    campaigns.push_back(scenario_campaign(options, scenario));
  const Baseline baseline = baseline_from(options);
  WorkerPool workers = workers_for(options, campaigns);
  const OutDirectory out{options};

  CheckSession session{workers, session_options(options)};
  Result& result = session.result;
  result.subject = campaigns.size() == 1 ? describe(campaigns.front(), code_name(options))
                                         : fmt::format("{} scenarios, {}", campaigns.size(),
                                                       runs_python(options) ? code_name(options) : "native");
  std::vector<Searched> searches;
  searches.reserve(campaigns.size());
  for (Campaign& campaign : campaigns) {
    if (auto note = renew_if_outdated(workers, campaign, options.arguments[searches.size()]))
      result.notes.push_back(*std::move(note));
    searches.push_back(search_scenario(options, session, workers, campaign));
  }
  session.conclude();
  hold_against(baseline, options, workers, campaigns.front(), result);
  for (size_t index = 0; index < campaigns.size(); ++index) {
    const Searched& search = searches[index];
    ScenarioOutcome& outcome =
        result.scenarios.emplace_back(judge_scenario(campaigns[index].base, search.searched, result));
    outcome.log_events = options.exhaustive > 0 ? 0 : std::ssize(campaigns[index].base.log);
    outcome.log_matched = search.log_matched;
    outcome.log_doubt = search.log_doubt;
    for (std::string& shown : what_the_log_shows(campaigns[index].base.log))
      result.notes.push_back(std::move(shown));
    outcome.complete = search.complete;
    if (options.exhaustive > 0) outcome.exhaustive = describe_bound(options, search);
  }
  return publish(options, out, campaigns.front().base, std::move(result), stopwatch);
}

ExitCode replay_command(const Options& options) {
  if (options.live) return live_command(options);
  const Stopwatch stopwatch;
  Campaign campaign = scenario_campaign(options, options.arguments.front());
  const Baseline baseline = baseline_from(options);
  WorkerPool workers = workers_for(options, {campaign});
  if (options.calls || options.log)
    return print_record(workers, campaign, options.log ? Record::Log : Record::Calls);
  const OutDirectory out{options};

  CheckSession session{workers, session_options(options)};
  Result& result = session.result;
  result.subject = describe(campaign, code_name(options));
  if (auto note = renew_if_outdated(workers, campaign, options.arguments.front()))
    result.notes.push_back(*std::move(note));
  const SearchResult searched = session.search(campaign, {.runs = 1}, false);
  session.conclude();
  restore_ids(campaign.base, result.findings);
  for (Finding& finding : result.findings) {
    finding.count = 1;
    if (options.out.empty()) finding.counterexample = options.arguments.front();
  }
  hold_against(baseline, options, workers, campaign, result);
  result.scenarios.push_back(judge_scenario(campaign.base, searched, result));
  return publish(options, out, campaign.base, std::move(result), stopwatch);
}

}  // namespace sandglass
