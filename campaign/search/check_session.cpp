#include "campaign/search/check_session.hpp"

#include <fmt/core.h>

#include "campaign/search/known_races.hpp"
#include "campaign/search/progress_file.hpp"
#include "campaign/workers/interruption.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/progress.hpp"
#include "model/invariant.hpp"
#include "model/provider.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {

CheckSession::CheckSession(WorkerPool& workers, SessionOptions options)
    : options_(std::move(options)), workers_(workers) {
  if (!options_.saves_findings) return;
  collector_.on_finding = [this](const Finding& finding) {
    // A later finding that needs fewer faults may yet take its place.
    write_text_file(found_so_far(options_.out) / (finding.id + ".json"), finding.scenario);
  };
}

void CheckSession::replay_saved(const Baseline& baseline, const Campaign& like) {
  std::vector<Campaign> cases;
  std::vector<Site> sites;
  for (const Baseline::Entry& entry : baseline.entries) {
    if (!entry.scenario || !entry.concerns(like.base, like.only_invariants)) continue;
    cases.push_back(replay_of(*entry.scenario, entry.site.invariant, like));
    sites.push_back(entry.site);
  }
  std::vector<SearchResult> searches = search_each(workers_, cases, 1);
  for (size_t index = 0; index < cases.size(); ++index) {
    // What follows from the saved race is not its own finding. If the race has moved, it is shrunk anew.
    auto& violations = searches[index].violations;
    const bool as_saved = violations.contains(sites[index]);
    if (as_saved) std::erase_if(violations, [&](const auto& seen) { return seen.first != sites[index]; });
    collector_.add(cases[index], searches[index], as_saved);
    note_breakdown(cases[index], searches[index]);
  }
  result.regression_cases += std::ssize(cases);
}

SearchResult CheckSession::search(const Campaign& campaign, Budget budget, bool shrink) {
  if (!result.error.empty() || interrupted()) return {};
  SearchResult searched = make_runs(campaign, budget);
  add(campaign, searched, shrink);
  return searched;
}

SearchResult CheckSession::make_runs(const Campaign& campaign, Budget budget, SearchOptions search_options) {
  if (!result.error.empty() || interrupted()) return std::move(search_options.so_far);
  const Stopwatch stopwatch;
  SearchResult searched = parallel_search(workers_, campaign, budget, std::move(search_options));
  result.search_seconds += stopwatch.seconds();
  return searched;
}

void CheckSession::add(const Campaign& campaign, const SearchResult& searched, bool shrink) {
  result.stats += searched.stats;
  // How far the other workers had come is a matter of chance.
  if (searched.failed_fast) knows_coverage = false;
  for (const std::string& package : campaign.base.real) {
    if (!contains(result.real, package)) result.real.push_back(package);
  }
  result.search_cpu_seconds += searched.cpu_seconds;
  collector_.add(campaign, searched, !shrink);
  note_breakdown(campaign, searched);
}

void CheckSession::conclude(ExplainOptions explain_options) {
  // Before shrinking, whose runs are no part of what the search covered.
  if (knows_coverage) collect_coverage();
  result.is_native = !workers_.hosts_guest();
  result.is_unshrunk = !options_.shrinks;
  explain_options.shrinks &= options_.shrinks;
  try {
    collector_.explain(workers_, result.findings, explain_options);
    if (collector_.untold() > 0)
      result.notes.push_back(
          fmt::format("the signal left no time to tell {} more", count_of(collector_.untold(), "finding")));
    if (!interrupted() && result.error.empty()) match_known_races(workers_, result.findings);
  } catch (const RunFailure& failure) {
    if (result.error.empty()) result.error = failure.what();
  }
}

void CheckSession::note_breakdown(const Campaign& campaign, const SearchResult& searched) {
  if ((!searched.breakdown && searched.spins.empty()) || !result.error.empty()) return;
  const SearchResult::Breakdown& shown = searched.breakdown ? *searched.breakdown : searched.spins.front();
  result.error = fmt::format("{}\nin run {} of seed {}", trim(shown.message), shown.run, campaign.seed);
  // A worker that died took its series' scenario with it.
  if (!options_.out.empty() && (!shown.scenario.empty() || campaign.strategy == "random")) {
    // An earlier search's is gone by now, so one that is there is an input, or the other side's in a diff.
    std::filesystem::path file;
    std::error_code error;
    for (int number = 1; file.empty() || std::filesystem::exists(file, error); ++number)
      file = numbered_file(options_.out, "breakdown", number);
    write_text_file(file, format_scenario(scenario_of(campaign, shown.run, shown.scenario)));
    result.error += ", which is saved as " + file.string();
  }
  if (searched.spins.empty()) return;
  std::vector<std::string> runs;
  runs.reserve(searched.spins.size());
  for (const SearchResult::Breakdown& spin : searched.spins) runs.push_back(std::to_string(spin.run));
  result.error += fmt::format("\nruns that spun: {}; the search left out {}{}", join(runs, ", "),
                              count_of(static_cast<int64_t>(searched.runs_lost), "run"),
                              runs.size() >= SearchResult::most_spins ? ", and then gave up" : "");
}

void CheckSession::collect_coverage() {
  if (!workers_.hosts_guest() || !result.error.empty()) return;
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
