#include "campaign/search/expectation.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "model/basics/names.hpp"
#include "scenarios/format/library.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/step_json.hpp"

namespace sandglass {
namespace {

/// Whether the search saw a violation that the baseline does not accept.
bool shows_new(const SearchResult& searched, const Result& result) {
  return std::ranges::any_of(result.findings, [&](const Finding& finding) {
    return !finding.known && searched.violations.contains(finding.site);
  });
}

bool shows(const SearchResult& searched, const std::string& invariant_case) {
  return std::ranges::any_of(searched.violations, [&](const auto& seen) {
    const Site& site = seen.first;
    return contains(std::array{site.invariant, site.invariant + "/" + site.kind}, invariant_case);
  });
}

std::vector<std::string> unmet(const Expectation& expect, const SearchResult& searched,
                               const Result& result) {
  std::vector<std::string> missing;
  if (expect.violates.empty() && expect.holds.empty() && !expect.only_errors && shows_new(searched, result))
    missing.emplace_back("no violation");
  for (const std::string& invariant : expect.violates) {
    if (!shows(searched, invariant)) missing.push_back("a violation of " + invariant);
  }
  for (const std::string& invariant : expect.holds) {
    if (shows(searched, invariant)) missing.push_back(invariant + " to hold");
  }
  for (const std::string& error : expect.errors) {
    if (!searched.expected_errors_seen.contains(error))
      missing.push_back(fmt::format("the error \"{}\"", error));
  }
  if (searched.stats.total().exercised() == 0 && expect.violates.empty() && expect.errors.empty())
    missing.emplace_back("some acquire to succeed");
  return missing;
}

/// A scenario that someone has just written may never have shown its race.
bool has_once_shown(const Scenario& scenario) {
  return scenario.history || scenario.choices ||
         std::ranges::any_of(library_files(), [&](const EmbeddedFile& file) {
           return parse_scenario(file.text, std::string{file.name}).steps == scenario.steps;
         });
}

}  // namespace

ScenarioOutcome judge_scenario(const Scenario& scenario, const SearchResult& searched, const Result& result) {
  ScenarioOutcome outcome{scenario.title, scenario.expect.has_value(), !shows_new(searched, result), {}};
  std::set<std::string> found;
  for (const auto& [site, groups] : searched.violations) found.insert(site.invariant);
  outcome.detail = found.empty() ? "no violation" : "violates " + join(found, ", ");
  if (scenario.expect) {
    const std::vector<std::string> missing = unmet(*scenario.expect, searched, result);
    outcome.met = missing.empty();
    const std::vector<std::string>& races = scenario.expect->violates;
    // Such a run took the default choices, and the race may need others.
    const bool is_one_of_many = !scenario.choices && searched.stats.runs == 1;
    outcome.no_longer_shows =
        !races.empty() && !is_one_of_many && searched.stats.total().exercised() > 0 &&
        searched.whole_runs > 0 &&
        std::ranges::none_of(races, [&](const auto& race) { return shows(searched, race); }) &&
        has_once_shown(scenario);
    if (!outcome.met) outcome.detail += "; expected " + join(missing, " and ");
    if (!outcome.met && !races.empty() && is_one_of_many)
      outcome.detail += "; this was one run, and `run` searches what the scenario leaves open";
  }
  // A wait is an expectation too. A run in which it fails tells nothing of the order that was asked for.
  if (!scenario.log.empty()) return outcome;
  for (const auto& [step, runs] : searched.never_came) {
    outcome.has_expectation = true;
    outcome.met = outcome.met && searched.whole_runs > 0;
    outcome.detail += fmt::format("; in {} of {} the wait never came for the step {}", runs,
                                  count_of(searched.stats.runs, "run"),
                                  one_line(step_to_json(scenario.steps.at(static_cast<size_t>(step)))));
  }
  return outcome;
}

}  // namespace sandglass
