#include "scenarios/logs/matcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/invariant.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/logs/evidence.hpp"
#include "scenarios/logs/mutation.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

bool shows_trouble(const LogEntry& entry) {
  return entry.event == LogEvent::CallFailed || entry.event == LogEvent::Unhealthy;
}

bool breaks_any_invariant(const Ledger& ledger) {
  return std::ranges::any_of(invariants(),
                             [&](const Invariant& one) { return !judge(one, ledger).violations.empty(); });
}

// A fault must explain something to earn its place. A violation counts only where the log shows harm, and
// for less than a fault, so it settles ties and never invents trouble.
Match assess(const Ledger& ledger, const MatchScore& match_score) {
  const Scenario& scenario = ledger.scenario;
  const LogEntry* harmful_stop = stop_under_a_turn(scenario.log);
  const bool unexplained = (harmful_stop != nullptr || std::ranges::any_of(scenario.log, shows_trouble)) &&
                           !breaks_any_invariant(ledger);
  const auto faults = std::ranges::count_if(
      scenario.steps, [](const Step& step) { return is_fault(step.action) || step.fails; });
  const auto events = std::ssize(scenario.log);
  // Any other line may be late or missing, but the run says nothing unless it has the log's failures.
  const auto failures_missed = std::ranges::count_if(
      match_score.missing, [&](size_t entry) { return is_failure(scenario.log[entry].event); });
  const int64_t score = 600 * std::ssize(match_score.pairs) + 400 * match_score.in_order +
                        300 * match_score.on_time - 500 * std::ssize(match_score.extra) -
                        300 * match_score.wrong_ports - 100 * faults - 50 * std::ssize(scenario.steps) -
                        (unexplained ? 100 : 0) - 1500 * failures_missed;
  const bool exact = match_score.in_order == events && match_score.on_time == events &&
                     match_score.extra.empty() && match_score.wrong_ports == 0 && !unexplained;
  std::string doubt = match_score.doubt(scenario.log);
  // That nothing is wrong, though calls failed, can be said only of the whole log.
  if (doubt.empty() && unexplained && !match_score.missing.empty())
    doubt =
        "the closest run holds, but it lacks where " + quote_entry(scenario.log[match_score.missing.front()]);
  if (doubt.empty() && unexplained && harmful_stop != nullptr && match_score.in_order < events)
    doubt = fmt::format("the closest run holds, but in the log {} during a turn", quote_entry(*harmful_stop));
  return {scenario, score, match_score.matched, exact, 0, std::move(doubt)};
}

}  // namespace

Match match_log(Simulator& simulator, Scenario from, const Config& known, uint64_t seed, uint64_t runs) {
  Rng rng{seed};
  Match best;
  std::vector<Discrepancy> places;
  std::optional<Scenario> steered;
  Scenario trial = std::move(from);
  if (!trial.choices) trial.choices.emplace();
  // A start-up line shows when a provider was built, which may be before any work that the log tells of.
  const bool starts_lazily = contains(names_of(trial.provider->application->config.rules(*trial.provider)),
                                      eager_start_key.substr(0, eager_start_key.find('.')));
  if (starts_lazily && std::ranges::count(trial.log, LogEvent::Starts, &LogEntry::event) > 0)
    trial.config.emplace(eager_start_key, true);
  uint64_t made = 0;
  for (int64_t previous = INT64_MIN; made < runs && !best.exact;) {
    ++made;
    drop_dangling_steps(trial);
    sort_steps(trial);
    const Ledger ledger{trial, simulator.run(trial, {.logs = true})};
    const MatchScore match_score{ledger};
    Match match = assess(ledger, match_score);
    // A guess is steered for as long as that helps, unless it is far behind.
    const bool promising = match.score > previous && match.score + 4000 > best.score;
    previous = match.score;
    steered = promising ? steer(ledger, match_score, rng) : std::nullopt;
    if (match.score >= best.score && std::ranges::any_of(trial.steps, is_work, &Step::action)) {
      best = std::move(match);
      places = discrepancies(ledger, match_score);
    }
    if (steered) {
      trial = std::move(*steered);
      continue;
    }
    previous = INT64_MIN;
    trial = best.scenario;
    // Later discrepancies often follow from the first.
    const Discrepancy& place = places[rng.one_in(2) ? 0 : rng.index(places.size())];
    do {
      mutate_near(trial, place, known, rng);
    } while (rng.one_in(4) && std::ranges::any_of(trial.steps, is_work, &Step::action));
  }
  // A guess that was kept along with one that helped may explain nothing.
  for (size_t index = runs > 1 ? best.scenario.steps.size() : 0; index-- > 0;) {
    if (index >= best.scenario.steps.size() || !is_fault(best.scenario.steps[index].action)) continue;
    Scenario fewer = best.scenario;
    fewer.steps.erase(fewer.steps.begin() + static_cast<ptrdiff_t>(index));
    const Ledger ledger{fewer, simulator.run(fewer, {.logs = true})};
    Match match = assess(ledger, MatchScore{ledger});
    if (best.exact ? match.exact : match.score >= best.score) best = std::move(match);
  }
  best.runs = made;
  return best;
}

}  // namespace sandglass
