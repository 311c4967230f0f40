#include "logs/matcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "logs/doubts.hpp"
#include "logs/evidence.hpp"
#include "logs/mutation.hpp"
#include "model/basics/names.hpp"
#include "model/invariant.hpp"
#include "scenarios/format/config_format.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

bool breaks_any_invariant(const Ledger& ledger) {
  return std::ranges::any_of(invariants(),
                             [&](const Invariant& one) { return !judge(one, ledger).violations.empty(); });
}

// A fault must explain something to earn its place. A violation counts only where the log shows harm, and
// for less than a fault, so it settles ties and never invents trouble.
Match assess(const Ledger& ledger, const MatchScore& match_score, int64_t cued_faults) {
  const Scenario& scenario = ledger.scenario;
  const bool unexplained = stop_under_a_turn(scenario.log) != nullptr && !breaks_any_invariant(ledger);
  const auto faults = cued_faults + std::ranges::count_if(scenario.steps, [](const Step& step) {
                        return is_fault(step.action) || step.fails;
                      });
  const auto events = std::ssize(scenario.log);
  // Any other line may be late or missing, but the run says nothing unless it has just the log's failures.
  const auto wrong_failures =
      std::ranges::count_if(match_score.missing,
                            [&](size_t entry) { return is_failure(scenario.log[entry].event); }) +
      std::ranges::count_if(match_score.extra, is_failure, &LogEntry::event);
  const int64_t score = 600 * std::ssize(match_score.pairs) + 400 * match_score.in_order +
                        300 * match_score.on_time - 500 * std::ssize(match_score.extra) -
                        300 * match_score.wrong_ports - 100 * faults - 50 * std::ssize(scenario.steps) -
                        (unexplained ? 100 : 0) - 1500 * wrong_failures;
  const bool exact = match_score.in_order == events && match_score.on_time == events &&
                     match_score.extra.empty() && match_score.wrong_ports == 0 && !unexplained;
  return {{}, score, match_score.matched, exact};
}

/// One run of a guess, held against its log.
struct Attempt {
  Attempt(Simulator& simulator, const Guess& guess, MessageCache& messages)
      : follower(guess.scenario, guess.cues),
        ledger(guess.scenario, simulator.run(guess.scenario, {.logs = true, .prompter = &follower})),
        score(ledger, messages),
        match(assess(ledger, score, std::ssize(follower.faults()))) {}

  CueFollower follower;
  Ledger ledger;
  MatchScore score;
  Match match;
};

Match kept(const Attempt& attempt, const Guess& guess) {
  Match match = attempt.match;
  match.guess = guess;
  match.doubt = what_does_not_match(guess.scenario.log, attempt.score);
  match.possible_harm = what_may_be_harm(attempt.ledger, attempt.score);
  match.pinned = attempt.follower.pinned();
  match.pinned.log.clear();
  match.pinned.messages.clear();
  return match;
}

}  // namespace

Match match_log(Simulator& simulator, Guess from, const Config& known, uint64_t seed, uint64_t runs) {
  Rng rng{seed};
  Match best;
  std::vector<Discrepancy> places;
  if (!from.scenario.choices) from.scenario.choices.emplace();
  // A start-up line shows when a provider was built, which may be before any work that the log tells of.
  const ProviderInfo& provider = *from.scenario.provider;
  const bool starts_lazily = contains(names_of(provider.application->config.rules(provider)),
                                      eager_start_key.substr(0, eager_start_key.find('.')));
  if (starts_lazily && std::ranges::count(from.scenario.log, LogEvent::Starts, &LogEntry::event) > 0)
    from.scenario.config.emplace(eager_start_key, true);
  MessageCache messages{from.scenario};
  Guess trial = from;
  const auto has_work = [&] { return std::ranges::any_of(trial.scenario.steps, is_work, &Step::action); };
  uint64_t made = 0;
  for (int64_t previous = INT64_MIN; made < runs && !best.exact;) {
    ++made;
    drop_dangling_steps(trial.scenario);
    sort_steps(trial.scenario);
    const Attempt attempt{simulator, trial, messages};
    // A guess is steered for as long as that helps, unless it is far behind.
    const int64_t score = attempt.match.score;
    const bool promising = score > std::exchange(previous, score) && score + 4000 > best.score;
    std::optional<Scenario> steered = promising ? steer(attempt.ledger, attempt.score, rng) : std::nullopt;
    if (score >= best.score && has_work()) {
      best = kept(attempt, trial);
      places = discrepancies(attempt.ledger, attempt.score);
    }
    if (steered) {
      trial.scenario = std::move(*steered);
      continue;
    }
    previous = INT64_MIN;
    trial = best.guess;
    // Later discrepancies often follow from the first.
    const Discrepancy& place = places[rng.one_in(2) ? 0 : rng.index(places.size())];
    do {
      mutate_near(trial, place, known, rng);
    } while (rng.one_in(4) && has_work());
  }
  // A guess that was kept along with one that helped may explain nothing.
  for (size_t index = runs > 1 ? best.guess.scenario.steps.size() : 0; index-- > 0;) {
    std::vector<Step>& steps = (trial = best.guess).scenario.steps;
    const bool is_new = std::ranges::count(from.scenario.steps, steps[index]) == 0;
    if (!is_fault(steps[index].action) || (!is_new && !best.exact)) continue;
    steps.erase(steps.begin() + static_cast<ptrdiff_t>(index));
    const Attempt attempt{simulator, trial, messages};
    if (best.exact ? attempt.match.exact : attempt.match.score >= best.score) best = kept(attempt, trial);
  }
  best.runs = made;
  return best;
}

}  // namespace sandglass
