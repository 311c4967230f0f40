#include "campaign/log_search.hpp"

#include <fmt/core.h>

#include "campaign/interruption.hpp"
#include "campaign/progress.hpp"
#include "campaign/workers/jobs.hpp"
#include "model/basics/hash.hpp"

namespace sandglass {
namespace {

// Each round, several climbs set out from the best run so far. Their number is fixed, so that the outcome
// does not depend on the number of workers.
constexpr uint64_t climbs_in_a_round = 4;
constexpr uint64_t runs_in_a_climb = 100;
/// After the model's search, real code gets one in so many of the budget's runs.
constexpr uint64_t guest_share = 10;

Match climb(WorkerPool& workers, const Campaign& campaign, Scenario from, Budget budget) {
  const Stopwatch stopwatch;
  ProgressLine progress;
  Match best{std::move(from)};
  uint64_t runs = 0;
  do {
    const uint64_t left = budget.runs - runs;
    std::vector<Match> reached(std::min(climbs_in_a_round, left));
    size_t next = 0;
    workers.run([&]() -> std::optional<WorkerPool::Job> {
      if (next == reached.size()) return std::nullopt;
      const MatchJob job{best.scenario, campaign.base, mix(campaign.seed, runs + next),
                         std::min(runs_in_a_climb, left / reached.size())};
      return WorkerPool::Job{dump({{"match", encode(job)}}),
                             [&match = reached[next++]](const Json& value) { match = decoded<Match>(value); },
                             [](const std::string& error) { throw RunFailure(error); }};
    });
    for (Match& match : reached) {
      runs += match.runs;
      if (std::pair{match.exact, match.score} >= std::pair{best.exact, best.score}) best = std::move(match);
    }
    progress.show(fmt::format("matching the log: {} of {} events after {} runs", best.in_order,
                              campaign.base.log.size(), runs));
  } while (!best.exact && !interrupted() && runs < budget.runs && stopwatch.seconds() < budget.seconds);
  return best;
}

}  // namespace

std::vector<LogMessage> learn_messages(WorkerPool& workers, const Campaign& campaign) {
  const Json calls = Json::parse(workers.host().logging_calls(*campaign.base.provider), nullptr, false);
  if (calls.is_discarded()) throw RunFailure("cannot read the logging calls of this code");
  const LearnJob job{campaign, decoded<std::vector<LoggingCall>>(calls)};
  return decoded<std::vector<LogMessage>>(workers.ask({{"learn", encode(job)}}));
}

Match search_for_log(WorkerPool& workers, const Campaign& campaign, Budget budget) {
  if (!workers.hosts_guest() || !campaign.base.provider->native)
    return climb(workers, campaign, campaign.base, budget);
  // The native model is some sixty times faster, so it finds the way. Only a run of the real code counts.
  budget.seconds /= 2;
  WorkerPool models{std::nullopt, static_cast<int>(workers.size())};
  const Match modelled = climb(models, campaign, campaign.base, budget);
  Match real = climb(workers, campaign, modelled.scenario, {.runs = 1});
  const bool model_fits = real.in_order >= modelled.in_order;
  if (model_fits && real.doubt.empty() &&
      (real.exact || 10 * real.in_order >= 9 * std::ssize(campaign.base.log)))
    return real;
  // The log is of a revision that behaves otherwise, or its run is hard to find.
  Match drafted = climb(workers, campaign, campaign.base, {.runs = 1});
  budget.runs = std::max<uint64_t>(budget.runs / guest_share, 1);
  return climb(workers, campaign, std::move(drafted.score > real.score ? drafted : real).scenario, budget);
}

}  // namespace sandglass
