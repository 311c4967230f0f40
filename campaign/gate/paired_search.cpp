#include "campaign/gate/paired_search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "campaign/gate/approach.hpp"
#include "campaign/gate/reaping.hpp"
#include "campaign/gate/rolling.hpp"
#include "campaign/search/scouting.hpp"
#include "campaign/workers/interruption.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/progress.hpp"
#include "model/results/cause.hpp"
#include "scenarios/search/strategies/strategy.hpp"
#include "scenarios/search/thresholds.hpp"

namespace sandglass {
namespace {

/// If the first hours leave the costs in doubt, so many times as many are made.
constexpr uint64_t times_in_doubt = 3;
constexpr uint64_t most_costed_runs = 4096;
/// What one round has reached is what the next builds on.
constexpr uint64_t runs_in_first_rounds = 128;
constexpr uint64_t runs_in_a_round = 256;
constexpr size_t most_leads = 24;
/// By then it is clear which limits the usual scenarios do not come to.
constexpr uint64_t runs_before_thresholds = 512;
constexpr size_t most_thresholds = 4;
/// A sweep adds at most one run to so many steered ones.
constexpr uint64_t runs_for_each_swept = 4;
/// More than one in so many runs that judge nothing, and the search is no search.
constexpr int64_t runs_for_each_broken = 10;

/// How many of a budget's runs are random hours, for comparing costs.
uint64_t hours_among(uint64_t runs) {
  return std::min(runs, std::clamp<uint64_t>(runs / 50, 6, 20));
}

}  // namespace

PairedSearch::PairedSearch(const Subject& subject, const Changes& changes, const ComparisonOptions& options)
    : changes_(changes),
      options_(options),
      campaign_(subject.campaign),
      workers_(subject.host, options.jobs),
      session_(workers_, options.session) {
  campaign_.steering.changed = changes.changed();
  if (campaign_.against) changes.name_counterparts(*campaign_.against);
  if (const std::optional<PythonHost>& host = subject.host;
      host && campaign_.base.preempt != Preemption::None)
    campaign_.steering.switch_points =
        changes.switch_points(path_within(host->checkout, host->adapter).value_or("").string());
}

bool PairedSearch::survey(WorkerPool& workers, uint64_t runs) {
  Campaign survey = campaign_;
  if (options_.steers) survey.strategy = "steered";
  survey.steering.any_fault = survey.steering.any_caller = campaign_.against.has_value();
  if (survey.against) survey.against->pairing = OtherSide::Pairing::WhereChanged;
  const SearchResult searched = CheckSession{workers, options_.session}.make_runs(survey, {.runs = runs});
  session_.note_breakdown(survey, searched);
  surveyed_.add(searched);
  return searched.stats.runs > searched.paired.broken || searched.paired.broken == 0;
}

void PairedSearch::learn_reaping() {
  hold_to_bases_reaping(workers_, campaign_);
}

void PairedSearch::replay_saved(Baseline& baseline) {
  for (Baseline::Entry& entry : baseline.entries) {
    if (!entry.scenario || !entry.concerns(campaign_.base, campaign_.only_invariants) || has_failed())
      continue;
    Campaign paired = campaign_;
    paired.only_invariants = {entry.site.invariant};
    SearchResult searched = violations_in(workers_, paired, {replay_of(*entry.scenario, {}, campaign_).base});
    entry.is_on_base = searched.paired.only_here.empty();
    ++session_.result.regression_cases;
    take(paired, std::move(searched));
  }
}

void PairedSearch::try_scenarios(std::vector<Scenario> scenarios) {
  if (!has_failed() && !interrupted())
    take(campaign_, violations_in(workers_, campaign_, std::move(scenarios)));
}

Campaign PairedSearch::widened() const {
  Campaign campaign = campaign_;
  campaign.steering.any_fault = campaign.steering.any_caller = options_.widens && campaign_.against;
  if (!campaign.against || !workers_.hosts_guest()) return campaign;
  const std::set<std::string> files = files_in_trees(workers_.host(), loaded());
  if (campaign.against->here == campaign.against->there && !changes_.reach_beyond_functions(files))
    campaign.against->pairing = OtherSide::Pairing::WhereChanged;
  return campaign;
}

void PairedSearch::try_library() {
  if (has_failed() || interrupted()) return;
  Campaign campaign = widened();
  campaign.strategy = default_strategy;
  if (options_.widens) campaign.profile = Profile::Hostile;
  take(campaign, sandglass::try_library(workers_, campaign));
}

bool PairedSearch::has_unreached() const {
  if (!workers_.hosts_guest()) return false;
  const std::set<size_t> ran = reached(false);
  const std::set<std::string> files = files_in_trees(workers_.host(), loaded());
  return std::ranges::any_of(campaign_.steering.changed, [&](size_t number) {
    const Statement& statement = changes_.statements[number];
    return statement.kind == Statement::Kind::Changed && files.contains(statement.file) &&
           !ran.contains(number);
  });
}

/// Those in which the sides part come first, and then those of the changed and `frontier` statements that the
/// fewest runs reach.
std::vector<Scenario> PairedSearch::leads(const std::set<size_t>& frontier) const {
  constexpr size_t most_partings = 8;
  std::set<std::tuple<bool, int64_t, ViolationGroup::Example>> ranked;
  size_t partings = 0;
  for (const auto& [feature, lead] : total_.paired.leads) {
    if (feature >= 0) {
      const size_t statement = statement_of(feature);
      ranked.emplace(!campaign_.steering.changed.contains(statement) && !frontier.contains(statement),
                     total_.paired.reached.at(feature), lead);
    } else if (partings++ < most_partings) {
      ranked.emplace(false, total_.paired.differing, lead);
    }
  }
  std::set<std::string_view> seen;
  std::vector<Scenario> scenarios;
  for (const auto& [is_context, runs, lead] : ranked) {
    if (scenarios.size() < most_leads && seen.insert(lead.scenario).second)
      scenarios.push_back(scenario_of(campaign_, 0, lead.scenario));
  }
  return scenarios;
}

Campaign PairedSearch::next_round() const {
  Campaign round = widened();
  round.strategy = "steered";
  round.steering.runs = total_.stats.runs;
  round.steering.reached = total_.paired.reached;
  round.steering.frontier = frontier_of(changes_, reached(false));
  round.steering.leads = leads(round.steering.frontier);
  // The usual callers have the first round to themselves, unless they have come to no change so far.
  const auto is_changed = [&](size_t number) { return campaign_.steering.changed.contains(number); };
  round.steering.any_caller &=
      has_unreached() && (steered_ > 0 || std::ranges::none_of(reached(false), is_changed));
  // The base's runs then only look for a fix, and for a first difference.
  const bool is_alike_so_far = steered_ > 0 && total_.paired.differing == 0 && !changes_.remove_statements();
  if (is_alike_so_far && round.against && round.against->pairing == OtherSide::Pairing::WhereChanged)
    round.against->pairing = OtherSide::Pairing::Sampled;
  return round;
}

bool PairedSearch::has_sure_regression() {
  constexpr int64_t enough_runs = 8;
  const PairedRuns& paired = total_.paired;
  for (const auto& [site, seen] : paired.only_here) {
    const auto is_kin = [&, &ours = site](const auto& other) { return other.first.is_race_of(ours); };
    if (seen.count < enough_runs || std::ranges::any_of(paired.only_there, is_kin) ||
        !screened_.insert(site).second)
      continue;
    const TrialJob job{site, scenario_of(campaign_, 0, seen.examples.front().scenario), campaign_, false,
                       false};
    try {
      const auto trial = workers_.ask_until_interrupted({{"trial", encode(job)}});
      if (trial && decoded<Trial>(*trial).is_own) return true;
    } catch (const RunFailure&) {
      // The trial that decides will meet it again, and say so.
    }
  }
  return false;
}

void PairedSearch::pass_thresholds() {
  if (std::exchange(has_tried_thresholds_, true)) return;
  size_t tried = 0;
  for (const int64_t number : thresholds_of(changes_, total_.paired, reached(false))) {
    std::vector<Scenario> scenarios = scenarios_past(number, campaign_);
    if (!scenarios.empty() && tried++ < most_thresholds) try_scenarios(std::move(scenarios));
  }
}

/// The simplest runs to have come to each changed statement, and to the first few places where the sides
/// part.
std::vector<Scenario> PairedSearch::unswept_leads() {
  constexpr ptrdiff_t most_partings = 4;
  std::set<ViolationGroup::Example> fresh;
  std::set<std::pair<ViolationGroup::Example, int>> partings;
  for (const auto& [feature, lead] : total_.paired.leads) {
    if (feature < 0) {
      partings.emplace(lead, feature);
    } else if (campaign_.steering.changed.contains(statement_of(feature)) &&
               swept_leads_.insert(feature).second) {
      fresh.insert(lead);
    }
  }
  for (const auto& [lead, feature] : partings) {
    if (std::distance(swept_leads_.begin(), swept_leads_.lower_bound(0)) < most_partings &&
        swept_leads_.insert(feature).second)
      fresh.insert(lead);
  }
  std::vector<Scenario> scenarios;
  for (const ViolationGroup::Example& lead : fresh) {
    if (scenarios.size() < most_leads) scenarios.push_back(scenario_of(campaign_, 0, lead.scenario));
  }
  return scenarios;
}

void PairedSearch::sweep() {
  if (!campaign_.against || has_failed() || interrupted()) return;
  Campaign campaign = widened();
  if (campaign.steering.any_fault) campaign.profile = Profile::Hostile;
  campaign.steering.any_caller = false;
  campaign.steering.leads = unswept_leads();
  try {
    const auto runs = campaign.steering.leads.empty()
                          ? std::nullopt
                          : workers_.ask_until_interrupted({{"sweep", encode(campaign)}});
    if (runs) {
      for (SweptRun& run : decoded<std::vector<SweptRun>>(*runs)) {
        if (swept_.insert(run.key).second) to_sweep_.push_back(std::move(run));
      }
    }
  } catch (const RunFailure& failure) {
    session_.result.error = failure.what();
    return;
  }
  // Keys are hashes, so a sweep that is cut short has been spread over its calls.
  std::ranges::sort(to_sweep_, std::greater{}, [](const SweptRun& run) {
    return std::pair{run.rank, run.key};
  });
  std::vector<Scenario> scenarios;
  for (; !to_sweep_.empty() && sweeps_ * runs_for_each_swept < steered_; ++sweeps_, to_sweep_.pop_back())
    scenarios.push_back(std::move(to_sweep_.back().scenario));
  take(campaign, violations_in(workers_, campaign, std::move(scenarios)));
}

void PairedSearch::steer(Budget budget) {
  const Stopwatch stopwatch;
  const uint64_t hours = options_.compares_costs ? hours_among(options_.budget.runs) : 0;
  while (!is_decided_ && hours + steered_ < budget.runs && stopwatch.seconds() < budget.seconds &&
         !has_failed() && !interrupted()) {
    // No later run could make up for so many.
    if (static_cast<uint64_t>(total_.paired.broken * runs_for_each_broken) > options_.budget.runs) break;
    const Campaign round = next_round();
    const uint64_t length = steered_ < 2 * runs_in_first_rounds ? runs_in_first_rounds : runs_in_a_round;
    const uint64_t runs = std::min(length, budget.runs - hours - steered_);
    take(round,
         session_.make_runs(
             round, {next_run_ + runs, budget.seconds - stopwatch.seconds()},
             {.first_run = next_run_, .later_runs = budget.runs - steered_ - runs, .earlier = &total_}));
    steered_ += runs;
    next_run_ += length;
    sweep();
    if (steered_ >= std::min(runs_before_thresholds, options_.budget.runs / 2)) pass_thresholds();
    if (options_.stops_when_sure && steered_ >= 2 * runs_in_first_rounds) is_decided_ = has_sure_regression();
  }
}

void PairedSearch::compare_costs(Budget budget) {
  Campaign costed = campaign_;
  costed.costed_runs = most_costed_runs;
  const auto part = [&](uint64_t runs) { return Budget{std::min(budget.runs, runs), budget.seconds / 4}; };
  SearchResult searched =
      session_.make_runs(costed, options_.steers ? part(hours_among(budget.runs)) : budget);
  if (options_.steers && !is_decided_ && searched.paired.differing > 0 &&
      !are_costs_clear(searched, options_.limits))
    searched = session_.make_runs(costed, part(times_in_doubt * hours_among(budget.runs)),
                                  {.so_far = std::move(searched)});
  costed_ = searched;
  take(costed, std::move(searched));
}

void PairedSearch::take(const Campaign& campaign, SearchResult searched) {
  session_.note_breakdown(campaign, searched);
  searched.breakdown.reset();
  spell_out(campaign, searched);
  SearchResult seen;
  seen.loaded = searched.loaded;
  surveyed_.add(seen);
  total_.add(searched);
}

std::set<size_t> PairedSearch::reached(bool in_survey) const {
  std::set<size_t> statements;
  for (const int feature : features()) statements.insert(statement_of(feature));
  if (!in_survey) return statements;
  for (const auto& [feature, runs] : surveyed_.paired.reached) statements.insert(statement_of(feature));
  return statements;
}

std::set<int> PairedSearch::features() const {
  std::set<int> features = loaded().reached_at_import;
  for (const auto& [feature, runs] : total_.paired.reached) features.insert(feature);
  return features;
}

Result PairedSearch::conclude() {
  Result& result = session_.result;
  if (!campaign_.against) {
    session_.add(campaign_, total_);
    session_.conclude();
    for (Finding& finding : result.findings) finding.change = "new";
    result.notes.push_back(fmt::format("{} has no {} provider, so all of that one's causes are new",
                                       options_.verdicts.base_name, campaign_.base.provider->name));
    return result;
  }
  // A search that a regression has cut short cannot say that a race is gone: it may only be hidden.
  VerdictOptions verdicts = options_.verdicts;
  verdicts.seeks_fixes = !is_decided_;
  verdicts.stops_when_sure = options_.stops_when_sure;
  // The native provider knows races that are too rare for this search. One may have been fixed, or seem so.
  if (options_.steers && verdicts.tells_old && verdicts.seeks_fixes && total_.paired.differing > 0 &&
      !has_failed()) {
    Campaign scouted = campaign_;
    scouted.strategy = default_strategy;
    take(scouted, scout(workers_, scouted, scouting_budget({.runs = std::max<uint64_t>(steered_ / 2, 1)})));
  }
  if (const int64_t broken = total_.paired.broken;
      broken * runs_for_each_broken > total_.stats.runs && !has_failed()) {
    result.error = fmt::format("on {}: {}", options_.verdicts.base_name, total_.paired.why_broken);
  } else if (broken > 0) {
    const std::string& why = total_.paired.why_broken;
    result.notes.push_back(fmt::format("{} broke down on {}, and so judged nothing: {}",
                                       count_of(broken, "run"), options_.verdicts.base_name,
                                       why.substr(0, why.find('\n'))));
  }
  total_.loaded = loaded();
  charged_ = settle_changes(session_, campaign_, total_, changes_, verdicts);
  if (is_decided_ && std::ranges::none_of(result.findings, is_new) && !has_failed() && !interrupted())
    result.error =
        "a harm that only this side did stopped the search, and was then not borne out; give --runs to "
        "search on";
  if (is_decided_)
    result.notes.emplace_back("the search stopped once it was sure of a new cause; give --runs to search on");
  if (std::ranges::none_of(result.findings, is_new))
    std::ranges::move(notes_on_limits(changes_, total_.paired), std::back_inserter(result.notes));

  // Steered runs are drawn to differ, so only the costs of the campaign's own can be set side by side.
  const SearchResult costed = costed_.value_or(SearchResult{});
  result.base_stats = total_.paired.there;
  result.stats.measures = costed.stats.measures;
  result.stats.errors = costed.stats.errors;
  result.base_stats->measures = costed.paired.there.measures;
  result.base_stats->errors = costed.paired.there.errors;
  if (has_failed() || interrupted()) return result;
  result.cost_rises = cost_rises(costed, options_.limits);
  if (options_.rolling && campaign_.base.provider->has(Trait::SharesLeases))
    add_rolling_deploy(workers_, campaign_, options_.session, result);
  return result;
}

}  // namespace sandglass
