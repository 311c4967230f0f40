#include "campaign/search/log_search.hpp"

#include <fmt/core.h>

#include "campaign/workers/interruption.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/progress.hpp"
#include "logs/draft.hpp"
#include "logs/evidence.hpp"
#include "model/basics/hash.hpp"

namespace sandglass {
namespace {

// Each round, several climbs set out from the best run so far. Their number is fixed, so that the outcome
// does not depend on the number of workers.
constexpr uint64_t climbs_in_a_round = 4;
constexpr uint64_t runs_in_a_climb = 100;
/// After the native provider's search, real code gets one in so many of the budget's runs.
constexpr uint64_t guest_share = 10;
/// A longer one gets fewer of them.
constexpr int64_t events_of_a_short_log = 40;

uint64_t runs_of_real_code(uint64_t for_a_short_log, const Scenario& imported) {
  const int64_t events = std::max(std::ssize(imported.log), events_of_a_short_log);
  return std::max<uint64_t>(for_a_short_log * events_of_a_short_log / events, 1);
}

Match climb(WorkerPool& workers, const Campaign& campaign, Guess from, Budget budget) {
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
      const MatchJob job{best.guess, campaign.base, mix(campaign.seed, runs + next),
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

LearnedMessages learn_messages(WorkerPool& workers, const Campaign& campaign) {
  const Json read = Json::parse(workers.host().logging_calls(*campaign.base.provider), nullptr, false);
  if (read.is_discarded()) throw RunFailure("cannot read the logging calls of this code");
  const LearnJob job{campaign, decoded<std::vector<LoggingCall>>(read.at("calls"))};
  return {decoded<std::vector<LogMessage>>(workers.ask({{"learn", encode(job)}})),
          read.at("wording").get<std::string>()};
}

uint64_t default_runs_for(const Scenario& imported) {
  constexpr uint64_t runs = 4000;
  return imported.provider->native != nullptr ? runs : runs_of_real_code(runs, imported);
}

Match search_for_log(WorkerPool& workers, const Campaign& campaign, Budget budget) {
  const Guess draft{campaign.base, cues_for(campaign.base)};
  if (!workers.hosts_guest() || !campaign.base.provider->native)
    return climb(workers, campaign, draft, budget);
  // The native provider is some sixty times faster, so it finds the way. Only a run of the real code counts.
  budget.seconds /= 2;
  WorkerPool natives{std::nullopt, static_cast<int>(workers.size())};
  const Match of_native = climb(natives, campaign, draft, budget);
  Match real = climb(workers, campaign, of_native.guess, {.runs = 1});
  const bool native_fits = real.in_order >= of_native.in_order;
  const auto events = std::ssize(campaign.base.log);
  const bool is_good = real.doubt.empty() && (real.exact || 10 * real.in_order >= 9 * events);
  // In the few runs that real code could make of a long log, it would not get beyond the native provider.
  if (native_fits && (is_good || events > events_of_a_short_log)) return real;
  // The log is of a revision that behaves otherwise, or its run is hard to find.
  Match drafted = climb(workers, campaign, draft, {.runs = 1});
  budget.runs = runs_of_real_code(budget.runs / guest_share, campaign.base);
  return climb(workers, campaign, std::move(drafted.score > real.score ? drafted : real).guess, budget);
}

std::vector<Scenario> runs_before_silences(const Scenario& closest, const std::vector<LogEntry>& log) {
  std::vector<Scenario> runs;
  for (const Time end : starts_after_silence(log, Settings{closest.config, *closest.provider})) {
    Scenario& run = runs.emplace_back(closest);
    std::erase_if(run.steps, [&](const Step& step) { return step.at >= end; });
    // A gateway that is started anew in that time builds no provider, or the log would say so.
    run.config.erase(std::string{eager_start_key});
    drop_dangling_steps(run);
  }
  return runs;
}

}  // namespace sandglass
