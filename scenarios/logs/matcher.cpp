#include "scenarios/logs/matcher.hpp"

#include <algorithm>

#include "model/invariant.hpp"
#include "scenarios/logs/revision.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

bool shows_trouble(const LogEntry& entry) {
  return entry.said == Said::CallFailed || entry.said == Said::Unhealthy;
}

bool breaks_any_invariant(const Ledger& ledger) {
  return std::ranges::any_of(invariants(),
                             [&](const Invariant& one) { return !judge(one, ledger).violations.empty(); });
}

// A fault must explain something to earn its place. A violation counts only where calls or checks failed, and
// for less than a fault, so it settles ties and never invents trouble.
Match assess(const Ledger& ledger, const Likeness& likeness) {
  const Scenario& scenario = ledger.scenario;
  const bool unexplained = std::ranges::any_of(scenario.log, shows_trouble) && !breaks_any_invariant(ledger);
  const auto faults = std::ranges::count_if(scenario.steps, is_fault, &Step::action);
  const auto events = std::ssize(scenario.log);
  const int64_t score = 600 * std::ssize(likeness.pairs) + 400 * likeness.in_order + 300 * likeness.on_time -
                        500 * std::ssize(likeness.extra) - 300 * likeness.wrong_ports - 100 * faults -
                        50 * std::ssize(scenario.steps) - (unexplained ? 100 : 0);
  const bool exact = likeness.in_order == events && likeness.on_time == events && likeness.extra.empty() &&
                     likeness.wrong_ports == 0 && !unexplained;
  return {scenario, score, likeness.in_order, exact};
}

}  // namespace

Match match_log(Simulator& simulator, Scenario from, const Config& known, uint64_t seed, uint64_t runs) {
  Dice dice{seed};
  Match best;
  std::vector<Discrepancy> places;
  std::optional<Scenario> steered;
  Scenario trial = std::move(from);
  if (!trial.choices) trial.choices.emplace();
  uint64_t made = 0;
  for (int64_t previous = INT64_MIN; made < runs && !best.exact;) {
    ++made;
    drop_dangling_steps(trial);
    sort_steps(trial);
    const Ledger ledger{trial, simulator.run(trial, {.logs = true})};
    const Likeness likeness{ledger};
    Match match = assess(ledger, likeness);
    // A guess is steered for as long as that helps, unless it is far behind.
    const bool promising = match.score > previous && match.score + 2500 > best.score;
    previous = match.score;
    steered = promising ? steer(ledger, likeness, dice) : std::nullopt;
    if (match.score >= best.score && std::ranges::any_of(trial.steps, is_work, &Step::action)) {
      best = std::move(match);
      places = discrepancies(ledger, likeness);
    }
    if (steered) {
      trial = std::move(*steered);
      continue;
    }
    previous = INT64_MIN;
    trial = best.scenario;
    // Later discrepancies often follow from the first.
    const Discrepancy& place = places[dice.one_in(2) ? 0 : dice.index(places.size())];
    do {
      guess_anew(trial, place, known, dice);
    } while (dice.one_in(4) && std::ranges::any_of(trial.steps, is_work, &Step::action));
  }
  best.runs = made;
  return best;
}

}  // namespace sandglass
