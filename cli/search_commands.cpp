#include <fmt/core.h>

#include <iostream>

#include "cli/inquiry.hpp"
#include "cli/publish.hpp"
#include "cli/workers/jobs.hpp"

// `check`, `run` and `replay`.
namespace sandglass {
namespace {

constexpr uint64_t usual_check_runs = 2000;
constexpr uint64_t usual_scenario_runs = 200;

/// Whether the survey saw a violation that the baseline does not accept.
bool shows_new(const Survey& survey, const Result& result) {
  return std::ranges::any_of(result.findings, [&](const Finding& finding) {
    return !finding.known && survey.sightings.contains(finding.site);
  });
}

ScenarioOutcome judge_scenario(const Scenario& scenario, const Survey& survey, const Result& result) {
  ScenarioOutcome outcome{scenario.title, scenario.expect.has_value(), false, {}};
  std::set<std::string> found;
  for (const auto& [site, groups] : survey.sightings) found.insert(site.invariant);
  outcome.detail = found.empty() ? "no violation" : "violates " + join(found, ", ");
  if (!scenario.expect) {
    outcome.met = !shows_new(survey, result);
    return outcome;
  }
  std::vector<std::string> missing;
  if (scenario.expect->violates.empty() && shows_new(survey, result)) missing.emplace_back("no violation");
  for (const std::string& invariant : scenario.expect->violates) {
    if (!found.contains(invariant)) missing.push_back("a violation of " + invariant);
  }
  for (const std::string& error : scenario.expect->errors) {
    if (!survey.expected_errors_seen.contains(error))
      missing.push_back(fmt::format("the error \"{}\"", error));
  }
  if (survey.stats.total().acquires == 0) missing.emplace_back("some acquire to succeed");
  outcome.met = missing.empty();
  if (!outcome.met) outcome.detail += "; expected " + join(missing, " and ");
  return outcome;
}

ExitCode print_calls(WorkerPool& workers, const Campaign& campaign) {
  std::optional<WorkerPool::Job> job{{dump({{"calls", encode(scenario_for(campaign, 0))}}),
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
  Budget budget = budget_from(options, usual_scenario_runs);
  budget.seconds /= static_cast<double>(campaigns.size());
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
  for (const Campaign& campaign : campaigns) surveys.push_back(inquiry.search(campaign, budget));
  inquiry.conclude();
  apply_baseline(options, baseline, nullptr, result);
  for (size_t index = 0; index < campaigns.size(); ++index) {
    result.scenarios.push_back(judge_scenario(campaigns[index].base, surveys[index], result));
  }
  return publish(options, std::move(result), stopwatch);
}

ExitCode replay_command(const Options& options) {
  const Stopwatch stopwatch;
  const Campaign campaign = scenario_campaign(options, options.arguments.front());
  const Baseline baseline = baseline_from(options);
  WorkerPool workers = workers_for(options, options.checkout, {campaign});
  if (options.calls) return print_calls(workers, campaign);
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
