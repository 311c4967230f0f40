#include "campaign/gate/reaping.hpp"

#include "campaign/workers/jobs.hpp"
#include "scenarios/search/short_scenarios.hpp"

namespace sandglass {
namespace {

/// More than most pools keep ready.
constexpr int64_t callers_to_probe_with = 6;
/// A pool of up to 24 stops growing by then.
constexpr int64_t most_rounds = 3;
/// The aftermath waits twice as long as it is told.
constexpr Duration usual_patience = 1h;
constexpr Duration most_patience = 13h;

Reaping probe(WorkerPool& workers, Scenario scenario, Duration patience) {
  scenario.config[std::string{leak_after_key}] = to_seconds(patience);
  try {
    const auto seen = workers.ask_until_interrupted({{"reaping", encode(scenario)}});
    return seen ? decoded<Reaping>(*seen) : Reaping{};
  } catch (const RunFailure&) {
    // If it matters, the search meets it again and says so.
    return {};
  }
}

/// Each round has one more burst than the last, with twice the callers in each.
Scenario plain_bursts(const Campaign& campaign, int64_t round, Duration pause = {}) {
  Scenario scenario = scenario_for(campaign, 0);
  scenario.choices = Choices{};
  scenario.steps.clear();
  const int64_t callers = callers_to_probe_with << round;
  const Duration lasts = 24s + callers * 1s;
  for (int64_t index = 0; index < callers * (round + 1); ++index) {
    // A sandbox that is lost on its second use must not pass for one that is kept.
    scenario.choices->pins[{thread_name(index + 1), Choice::LateFollowUp, 1}] = 1;
    scenario.steps.push_back({.at = Time{(index + 1) * 1s + index / callers * (lasts + pause)},
                              .action = Action::Turn,
                              .on = gateway_name(0),
                              .thread = thread_name(index + 1),
                              .user = "u" + std::to_string(index + 1),
                              .lasts = lasts});
  }
  return scenario;
}

/// How many sandboxes a side keeps for good. Nothing if more callers always leave more: those have leaked.
std::optional<int64_t> spares_of(WorkerPool& workers, const Campaign& campaign, bool is_base, Reaping& seen) {
  if (seen.left == 0) return 0;
  for (int64_t round = 1; round <= most_rounds; ++round) {
    const Scenario bursts = plain_bursts(campaign, round, seen.seconds * 1s + 5min);
    const Reaping more = probe(workers, is_base ? campaign.against->moved(bursts) : bursts, usual_patience);
    seen.has_reaped |= more.has_reaped;
    seen.has_timer |= more.has_timer;
    if (more.left <= seen.left) return seen.left;
    seen.left = more.left;
  }
  return std::nullopt;
}

bool is_in_a_method(const Ledger& ledger, EventId event) {
  return std::ranges::any_of(ledger.methods, [&](const MethodRecord& method) {
    return before(method.began, event) &&
           (method.ended == open_ended || ledger.time_of(event) <= ledger.time_of(method.ended) + 1s);
  });
}

bool can_learn(const Scenario& scenario) {
  // `leaks: {after: 0}` says that there is none to learn.
  return scenario.provider->has(Trait::Adapter) && info(scenario.backend).has(BackendTrait::Managed) &&
         !Settings{scenario.config, *scenario.provider}.promises_to_reap() &&
         !scenario.config.contains(leak_after_key);
}

}  // namespace

Reaping reaping_in(const Ledger& ledger) {
  Reaping reaping;
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationRecord& sandbox = ledger.incarnations[index];
    const EventId rested = sandbox.is_paused_at(ledger.audit) ? sandbox.pauses.back() : sandbox.ended;
    const Hold* last = ledger.last_hold(IncarnationId{index}, rested);
    if (!before(rested, ledger.audit)) {
      if (!before(sandbox.created, ledger.audit)) continue;
      ++reaping.left;
      reaping.keeps_used |= last != nullptr;
    } else if (last != nullptr) {
      const Duration idle = ledger.time_of(rested) - ledger.time_of(last->ended);
      reaping.has_reaped = true;
      reaping.has_timer |= !is_in_a_method(ledger, std::min(sandbox.first_stop, rested, before));
      reaping.seconds = std::max(reaping.seconds, std::chrono::ceil<std::chrono::seconds>(idle).count());
    }
  }
  return reaping;
}

void hold_to_own_reaping(WorkerPool& workers, Campaign& campaign) {
  if (!can_learn(campaign.base)) return;
  Reaping seen = probe(workers, plain_bursts(campaign, 0), usual_patience);
  // One that only makes room keeps as many as its last callers have left.
  if (!seen.has_reaped || (seen.keeps_used && !seen.has_timer)) return;
  const int64_t spares = spares_of(workers, campaign, false, seen).value_or(0);
  Config& config = campaign.base.config;
  config.emplace(leak_after_key, static_cast<double>(std::max<int64_t>(seen.seconds, 1)));
  config.emplace(spares_key, static_cast<double>(spares));
  config.emplace(forgets_key, true);
}

void hold_to_bases_reaping(WorkerPool& workers, Campaign& campaign) {
  Scenario& pinned = campaign.base;
  if (!campaign.against || !can_learn(pinned) || !can_learn(campaign.against->moved(pinned))) return;
  const Scenario burst = plain_bursts(campaign, 0);
  Reaping base = probe(workers, campaign.against->moved(burst), usual_patience);
  if (!base.has_reaped) return;
  // A longer timeout or a larger pool is no leak.
  Reaping head = probe(workers, burst, usual_patience);
  if (!head.has_reaped && probe(workers, burst, most_patience).has_reaped) return;
  const int64_t base_spares = spares_of(workers, campaign, true, base).value_or(0);
  int64_t head_spares = spares_of(workers, campaign, false, head).value_or(base_spares);
  // A cap bounds what a broken reaper leaves, too.
  if (head.keeps_used && (!head.has_reaped || (base.has_timer && !head.has_timer)))
    head_spares = std::min(head_spares, base_spares);
  pinned.config.emplace(leak_after_key,
                        static_cast<double>(std::max({base.seconds, head.seconds, int64_t{1}})));
  pinned.config.emplace(spares_key, static_cast<double>(head_spares));
  if (head_spares == base_spares) return;
  campaign.against->here.config.emplace(spares_key, static_cast<double>(head_spares));
  campaign.against->there.config.emplace(spares_key, static_cast<double>(base_spares));
}

}  // namespace sandglass
