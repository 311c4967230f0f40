#include "cli/inquiry.hpp"

#include <fmt/core.h>

#include "cli/interruption.hpp"
#include "cli/progress.hpp"
#include "cli/publish.hpp"
#include "cli/workers/jobs.hpp"
#include "model/provider.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {

Inquiry::Inquiry(const Options& options, WorkerPool& workers) : options_(options), workers_(workers) {
  if (options.command == "replay" || options.command == "diff") return;
  evidence_.on_finding = [this](const Finding& finding) {
    // A later finding that needs fewer faults may yet take its place.
    write_text_file(found_so_far(options_) / (finding.id + ".json"), finding.scenario);
  };
}

void Inquiry::replay_saved(const Baseline& baseline, const Campaign& like) {
  std::vector<Campaign> cases;
  std::vector<Site> sites;
  for (const Baseline::Entry& entry : baseline.entries) {
    if (!entry.scenario || !entry.concerns(like.base, like.only_invariants)) continue;
    Campaign& saved = cases.emplace_back(Campaign{.kind = Campaign::Kind::Searched, .base = *entry.scenario});
    saved.base.without = like.base.without;
    saved.base.with = like.base.with;
    if (!entry.site.invariant.empty()) saved.only_invariants = {entry.site.invariant};
    sites.push_back(entry.site);
  }
  std::vector<Survey> surveys = run_small_surveys(workers_, cases, 1);
  for (size_t index = 0; index < cases.size(); ++index) {
    // What follows from the saved race is not its own finding. If the race has moved, it is shrunk anew.
    auto& sightings = surveys[index].sightings;
    const bool as_saved = sightings.contains(sites[index]);
    if (as_saved) std::erase_if(sightings, [&](const auto& seen) { return seen.first != sites[index]; });
    evidence_.add(cases[index], surveys[index], as_saved);
    note_breakdown(cases[index], surveys[index]);
  }
  result.regression_cases += std::ssize(cases);
}

Survey Inquiry::search(const Campaign& campaign, Budget budget, bool shrink, Course course) {
  if (!result.error.empty() || interrupted()) return std::move(course.so_far);
  const Stopwatch stopwatch;
  Survey survey = run_survey(workers_, campaign, budget, std::move(course));
  result.search_seconds += stopwatch.seconds();
  add(campaign, survey, shrink);
  return survey;
}

void Inquiry::add(const Campaign& campaign, const Survey& survey, bool shrink) {
  result.stats += survey.stats;
  result.search_cpu_seconds += survey.cpu_seconds;
  evidence_.add(campaign, survey, !shrink);
  note_breakdown(campaign, survey);
}

void Inquiry::conclude() {
  // Before shrinking, whose runs are no part of what the search covered.
  if (workers_.hosts_guest() && knows_coverage && result.error.empty()) collect_coverage();
  try {
    evidence_.explain(workers_, result.findings, !options_.no_shrink);
  } catch (const RunFailure& failure) {
    if (result.error.empty()) result.error = failure.what();
  }
}

void Inquiry::note_breakdown(const Campaign& campaign, const Survey& survey) {
  if ((!survey.breakdown && survey.spins.empty()) || !result.error.empty()) return;
  const Survey::Breakdown& shown = survey.breakdown ? *survey.breakdown : survey.spins.front();
  result.error = fmt::format("{}\nin run {} of seed {}", trim(shown.message), shown.run, campaign.seed);
  // A worker that died took its series' scenario with it.
  if (!options_.out.empty() && (!shown.scenario.empty() || campaign.strategy == "random")) {
    const auto file = std::filesystem::path{options_.out} / "breakdown.json";
    write_text_file(file, format_scenario(scenario_of(campaign, shown.run, shown.scenario)));
    result.error += ", which is saved as " + file.string();
  }
  if (survey.spins.empty()) return;
  std::vector<std::string> runs;
  runs.reserve(survey.spins.size());
  for (const Survey::Breakdown& spin : survey.spins) runs.push_back(std::to_string(spin.run));
  result.error += fmt::format("\nruns that spun: {}; the search left out {}{}", join(runs, ", "),
                              count_of(static_cast<int64_t>(survey.runs_lost), "run"),
                              runs.size() >= Survey::most_spins ? ", and then gave up" : "");
}

void Inquiry::collect_coverage() {
  LineCoverage lines;
  const auto add = [&](const Json& value) {
    for (const auto& [file, functions] : decoded<LineCoverage>(value)) {
      for (const auto& [function, ran] : functions) {
        for (const auto& [line, has_run] : ran) lines[file][function][line] |= has_run;
      }
    }
  };
  workers_.broadcast(
      {dump({{"coverage", true}}), add, [&](const std::string& error) { result.error = error; }});
  if (lines.empty()) return;
  Coverage& coverage = result.coverage.emplace();
  for (const auto& [file, functions] : lines) {
    for (const auto& [function, ran] : functions) {
      Unreached unreached{file, function, false, {}};
      for (const auto& [line, has_run] : ran) {
        if (!has_run) unreached.lines.push_back(line);
      }
      unreached.whole = unreached.lines.size() == ran.size();
      coverage.lines += std::ssize(ran);
      coverage.lines_run += std::ssize(ran) - std::ssize(unreached.lines);
      if (!unreached.lines.empty()) coverage.unreached.push_back(std::move(unreached));
    }
  }
}

}  // namespace sandglass
