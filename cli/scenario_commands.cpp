#include <fmt/core.h>

#include <iostream>

#include "cli/expectation.hpp"
#include "cli/inquiry.hpp"
#include "cli/log_search.hpp"
#include "cli/publish.hpp"
#include "cli/workers/jobs.hpp"

// `check`, `run` and `replay`.
namespace sandglass {
namespace {

constexpr uint64_t usual_check_runs = 2000;
constexpr uint64_t usual_scenario_runs = 200;
constexpr uint64_t usual_log_runs = 4000;

/// `record` is "calls" or "log".
ExitCode print_record(WorkerPool& workers, const Campaign& campaign, const char* record) {
  std::optional<WorkerPool::Job> job{{dump({{record, encode(scenario_for(campaign, 0))}}),
                                      [](const Json& calls) { std::cout << calls.get<std::string>(); },
                                      [](const std::string& error) { throw RunFailure(error); }}};
  workers.run([&] { return std::exchange(job, std::nullopt); });
  return ExitCode::Holds;
}

}  // namespace

ExitCode check_command(const Options& options) {
  const Stopwatch stopwatch;
  const Campaign campaign = generated_campaign(options, !options.checkout.empty());
  const Budget budget = budget_from(options, usual_check_runs);
  const Baseline baseline = baseline_from(options);
  WorkerPool workers = workers_for(options, options.checkout, {campaign});
  check_out_directory(options);

  Inquiry inquiry{options, workers};
  inquiry.result.subject = describe(campaign, options.checkout);
  inquiry.replay_saved(baseline, campaign);
  inquiry.search(campaign, budget);
  inquiry.conclude();
  apply_baseline(options, baseline, &campaign.base, inquiry.result);
  return publish(options, std::move(inquiry.result), stopwatch);
}

ExitCode run_command(const Options& options) {
  const Stopwatch stopwatch;
  std::vector<Campaign> campaigns;
  campaigns.reserve(options.arguments.size());
  for (const std::string& scenario : options.arguments)
    campaigns.push_back(scenario_campaign(options, scenario));
  const auto share_of = [&](uint64_t usual_runs) {
    Budget budget = budget_from(options, usual_runs);
    budget.seconds /= static_cast<double>(campaigns.size());
    return budget;
  };
  const Baseline baseline = baseline_from(options);
  WorkerPool workers = workers_for(options, options.checkout, campaigns);
  check_out_directory(options);

  Inquiry inquiry{options, workers};
  Result& result = inquiry.result;
  result.subject = campaigns.size() == 1
                       ? describe(campaigns.front(), options.checkout)
                       : fmt::format("{} scenarios, {}", campaigns.size(),
                                     options.checkout.empty() ? "native" : options.checkout);
  std::vector<Survey> surveys;
  surveys.reserve(campaigns.size());
  std::vector<int64_t> matched;
  for (const Campaign& campaign : campaigns) {
    if (campaign.base.log.empty()) {
      surveys.push_back(inquiry.search(campaign, share_of(usual_scenario_runs)));
      matched.push_back(0);
      continue;
    }
    // Only the closest run is judged: the others are guesses that the log does not bear out.
    Match match = search_for_log(workers, campaign, share_of(usual_log_runs));
    Campaign closest = campaign;
    closest.base = std::move(match.scenario);
    closest.base.log.clear();
    surveys.push_back(inquiry.search(closest, {.runs = 1}));
    matched.push_back(match.in_order);
  }
  inquiry.conclude();
  apply_baseline(options, baseline, nullptr, result);
  for (size_t index = 0; index < campaigns.size(); ++index) {
    result.scenarios.push_back(judge_scenario(campaigns[index].base, surveys[index], result));
    result.scenarios.back().log_events = std::ssize(campaigns[index].base.log);
    result.scenarios.back().log_matched = matched[index];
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
  result.subject = describe(campaign, options.checkout);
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
