#include <fmt/core.h>

#include <iostream>

#include "cli/expectation.hpp"
#include "cli/exploring.hpp"
#include "cli/inquiry.hpp"
#include "cli/log_search.hpp"
#include "cli/publish.hpp"
#include "cli/workers/jobs.hpp"

// `run` and `replay`.
namespace sandglass {
namespace {

constexpr uint64_t usual_scenario_runs = 200;
constexpr uint64_t usual_log_runs = 4000;
constexpr uint64_t most_exhaustive_runs = 1'000'000;

/// `record` is "calls" or "log".
ExitCode print_record(WorkerPool& workers, const Campaign& campaign, const char* record) {
  std::optional<WorkerPool::Job> job{{dump({{record, encode(scenario_for(campaign, 0))}}),
                                      [](const Json& calls) { std::cout << calls.get<std::string>(); },
                                      [](const std::string& error) { throw RunFailure(error); }}};
  workers.run([&] { return std::exchange(job, std::nullopt); });
  return ExitCode::Holds;
}

struct Searched {
  Survey survey;
  int64_t log_matched = 0;
  bool complete = false;
};

Searched search_scenario(const Options& options, Inquiry& inquiry, WorkerPool& workers,
                         const Campaign& campaign) {
  const auto share_of = [&](uint64_t usual_runs) {
    Budget budget = budget_from(options, usual_runs);
    budget.seconds /= static_cast<double>(options.arguments.size());
    return budget;
  };
  if (options.exhaustive > 0) {
    Explored explored = explore_all(workers, {campaign, options.exhaustive}, share_of(most_exhaustive_runs));
    inquiry.add(campaign, explored.survey);
    return {std::move(explored.survey), 0, explored.complete};
  }
  if (campaign.base.log.empty()) return {inquiry.search(campaign, share_of(usual_scenario_runs))};
  // Only the closest run is judged: the others are guesses that the log does not bear out.
  Match match = search_for_log(workers, campaign, share_of(usual_log_runs));
  Campaign closest = campaign;
  closest.base = std::move(match.scenario);
  closest.base.log.clear();
  return {inquiry.search(closest, {.runs = 1}), match.in_order};
}

std::string describe_bound(const Options& options, const Searched& search) {
  const std::string bound =
      fmt::format("up to {} among reorderings{}{}", count_of(options.exhaustive, "departure"),
                  options.faults.empty() ? "" : " and ", join(options.faults, ", "));
  const std::string runs = count_of(search.survey.stats.runs, "run");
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
  WorkerPool workers = workers_for(options, options.checkout, campaigns);
  check_out_directory(options);

  Inquiry inquiry{options, workers};
  Result& result = inquiry.result;
  result.subject = campaigns.size() == 1 ? describe(campaigns.front(), code_name(options))
                                         : fmt::format("{} scenarios, {}", campaigns.size(),
                                                       runs_python(options) ? code_name(options) : "native");
  std::vector<Searched> searches;
  searches.reserve(campaigns.size());
  for (const Campaign& campaign : campaigns)
    searches.push_back(search_scenario(options, inquiry, workers, campaign));
  inquiry.conclude();
  apply_baseline(options, baseline, nullptr, result);
  for (size_t index = 0; index < campaigns.size(); ++index) {
    const Searched& search = searches[index];
    ScenarioOutcome& outcome =
        result.scenarios.emplace_back(judge_scenario(campaigns[index].base, search.survey, result));
    outcome.log_events = options.exhaustive > 0 ? 0 : std::ssize(campaigns[index].base.log);
    outcome.log_matched = search.log_matched;
    outcome.complete = search.complete;
    if (options.exhaustive > 0) outcome.exhaustive = describe_bound(options, search);
  }
  return publish(options, std::move(result), stopwatch);
}

ExitCode replay_command(const Options& options) {
  const Stopwatch stopwatch;
  const Campaign campaign = scenario_campaign(options, options.arguments.front());
  const Baseline baseline = baseline_from(options);
  WorkerPool workers = workers_for(options, options.checkout, {campaign});
  if (options.calls || options.log) return print_record(workers, campaign, options.log ? "log" : "calls");
  if (!options.out.empty()) check_out_directory(options);

  Inquiry inquiry{options, workers};
  Result& result = inquiry.result;
  result.subject = describe(campaign, code_name(options));
  const Survey survey = inquiry.search(campaign, {.runs = 1}, false);
  inquiry.conclude();
  for (Finding& finding : result.findings) {
    finding.count = 1;
    finding.counterexample = options.arguments.front();
  }
  apply_baseline(options, baseline, nullptr, result);
  result.scenarios.push_back(judge_scenario(campaign.base, survey, result));
  return publish(options, std::move(result), stopwatch);
}

}  // namespace sandglass
