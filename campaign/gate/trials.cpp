#include "campaign/gate/trials.hpp"

#include <fmt/core.h>

#include <boost/math/distributions/binomial.hpp>

#include "campaign/search/parallel_search.hpp"
#include "campaign/workers/interruption.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass {
namespace {

struct Round {
  int64_t runs;  ///< with those of the rounds before
  int64_t most_routes_of_a_cause;
};
/// Each round is made only for the findings that the one before left open.
constexpr auto rounds = std::to_array<Round>({{40, INT64_MAX}, {120, 2}, {250, 1}, {500, 1}, {1000, 1}});
/// For all of a comparison's findings and rounds together.
constexpr double accepted_chance = 0.01;

std::vector<SearchResult> searched_whole(WorkerPool& workers, const std::vector<Campaign>& campaigns,
                                         int64_t first, int64_t end) {
  std::vector<SearchResult> searches =
      search_each(workers, campaigns, static_cast<uint64_t>(end - first), static_cast<uint64_t>(first));
  for (const SearchResult& searched : searches) {
    if (searched.breakdown) throw RunFailure("around a counterexample: " + searched.breakdown->message);
  }
  return searches;
}

/// A counterexample was shrunk to suit its own side's timing, so a mere shift in timing makes the race a few
/// times rarer around it.
bool are_alike(const Trial& trial) {
  constexpr int64_t enough_hits = 5;
  constexpr int64_t most_from_timing = 5;
  return trial.there >= enough_hits && most_from_timing * trial.there >= trial.here;
}

/// One route that is beyond chance settles its cause. Of the others, those that lean the most go on.
std::vector<size_t> still_open(const std::vector<const Finding*>& findings, const std::vector<Trial>& trials,
                               const Round& round, int64_t runs_made) {
  std::vector<size_t> open;
  Counts routes;
  for (size_t index = 0; index < findings.size(); ++index) {
    if (trials[index].is_beyond_chance) routes[findings[index]->cause] = INT64_MAX;
    if (trials[index].runs == runs_made && !are_alike(trials[index])) open.push_back(index);
  }
  std::ranges::stable_sort(open, {},
                           [&](size_t index) { return 2 * trials[index].there - trials[index].here; });
  std::vector<size_t> chosen;
  for (const size_t index : open) {
    int64_t& so_far = routes[findings[index]->cause];
    if (so_far >= round.most_routes_of_a_cause) continue;
    ++so_far;
    chosen.push_back(index);
  }
  return chosen;
}

}  // namespace

std::string Trial::in_words(std::string_view own_side, std::string_view other_side) const {
  return fmt::format("it shows in {} of {} runs around its counterexample on {}, and in {} on {}", here, runs,
                     own_side, there, other_side);
}

int64_t runs_showing(const SearchResult& searched, const Site& race) {
  int64_t most = 0;
  for (const auto& [site, groups] : searched.violations) {
    if (!is_same_race(site, race)) continue;
    int64_t count = 0;
    for (const auto& [struck, group] : groups) count += group.count;
    most = std::max(most, count);
  }
  return most;
}

double chance_of_split(int64_t hits_here, int64_t hits_there) {
  if (hits_here == 0) return 1;
  const boost::math::binomial fair{static_cast<double>(hits_here + hits_there)};
  return cdf(fair, static_cast<double>(hits_there));
}

Scenario counterexample_of(const Finding& finding) {
  return parse_scenario(finding.scenario, finding.id);
}

std::vector<Trial> try_on_both(const TrialSides& sides, const std::vector<const Finding*>& findings) {
  std::vector<Trial> trials(findings.size());
  const double limit = accepted_chance / static_cast<double>(findings.size() * rounds.size());
  int64_t made = 0;
  for (const Round& round : rounds) {
    if (interrupted()) break;
    const std::vector<size_t> open = still_open(findings, trials, round, made);
    std::vector<Campaign> here;
    std::vector<Campaign> there;
    for (const size_t index : open) {
      here.push_back({.kind = Campaign::Kind::Neighbourhood,
                      .base = counterexample_of(*findings[index]),
                      .seed = sides.seed,
                      .profile = sides.profile,
                      .only_invariants = {findings[index]->site.invariant}});
      here.back().base.own_settings = sides.other.here.own_settings;
      there.push_back(here.back());
      there.back().base = sides.other.moved(here.back().base);
    }
    const std::vector<SearchResult> own = searched_whole(sides.here, here, made, round.runs);
    const std::vector<SearchResult> other = searched_whole(sides.there, there, made, round.runs);
    for (size_t index = 0; index < open.size(); ++index) {
      const Site& race = findings[open[index]]->site;
      Trial& trial = trials[open[index]];
      trial = {round.runs, trial.here + runs_showing(own[index], race),
               trial.there + runs_showing(other[index], race)};
      trial.is_beyond_chance = chance_of_split(trial.here, trial.there) < limit && !are_alike(trial);
    }
    made = round.runs;
  }
  return trials;
}

}  // namespace sandglass
