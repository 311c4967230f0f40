#include "campaign/gate/reaping.hpp"

#include "campaign/workers/jobs.hpp"
#include "scenarios/search/short_scenarios.hpp"

namespace sandglass {
namespace {

/// More than most pools keep ready.
constexpr int64_t callers_to_probe_with = 6;
/// The aftermath waits twice as long as it is told.
constexpr Duration usual_patience = 1h;
constexpr Duration most_patience = 13h;

Reaping probe(WorkerPool& workers, Scenario scenario, Duration patience) {
  scenario.config[std::string{leak_after_key}] = to_seconds(patience);
  try {
    return decoded<Reaping>(workers.ask({{"reaping", encode(scenario)}}));
  } catch (const RunFailure&) {
    // If it matters, the search meets it again and says so.
    return {};
  }
}

Scenario plain_burst(const Campaign& campaign) {
  Scenario scenario = scenario_for(campaign, 0);
  scenario.choices = Choices{};
  scenario.steps.clear();
  for (int64_t number = 1; number <= callers_to_probe_with; ++number)
    scenario.steps.push_back({.at = Time{number * 1s},
                              .action = Action::Turn,
                              .on = gateway_name(0),
                              .thread = thread_name(number),
                              .user = "u" + std::to_string(number),
                              .lasts = 30s});
  return scenario;
}

bool is_told(const Scenario& scenario) {
  // `leaks: {after: 0}` says that there is none to learn.
  return Settings{scenario.config, *scenario.provider}.promises_to_reap() ||
         scenario.config.contains(leak_after_key);
}

}  // namespace

Reaping reaping_in(const Ledger& ledger) {
  Reaping reaping;
  for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
    const IncarnationRecord& sandbox = ledger.incarnations[index];
    const EventId rested = sandbox.is_paused_at(ledger.audit) ? sandbox.pauses.back() : sandbox.ended;
    const Hold* last = ledger.last_hold(IncarnationId{index}, rested);
    if (!before(rested, ledger.audit)) {
      reaping.left += before(sandbox.created, ledger.audit) ? 1 : 0;
    } else if (last != nullptr) {
      const Duration idle = ledger.time_of(rested) - ledger.time_of(last->ended);
      reaping.has_reaped = true;
      reaping.seconds = std::max(reaping.seconds, std::chrono::ceil<std::chrono::seconds>(idle).count());
    }
  }
  return reaping;
}

void hold_to_bases_reaping(WorkerPool& workers, Campaign& campaign) {
  Scenario& pinned = campaign.base;
  if (!campaign.against || !pinned.provider->has(Trait::Adapter) ||
      !info(pinned.backend).has(BackendTrait::Managed) || is_told(pinned) ||
      is_told(campaign.against->moved(pinned)))
    return;
  const Scenario burst = plain_burst(campaign);
  const Reaping base = probe(workers, campaign.against->moved(burst), usual_patience);
  if (!base.has_reaped) return;
  // A longer timeout or a larger pool is no leak.
  Reaping head = probe(workers, burst, usual_patience);
  if (!head.has_reaped && probe(workers, burst, most_patience).has_reaped) return;
  if (!head.has_reaped) head = base;
  pinned.config.emplace(leak_after_key,
                        static_cast<double>(std::max({base.seconds, head.seconds, int64_t{1}})));
  pinned.config.emplace(spares_key, static_cast<double>(head.left));
  if (head.left == base.left) return;
  campaign.against->here.config.emplace(spares_key, static_cast<double>(head.left));
  campaign.against->there.config.emplace(spares_key, static_cast<double>(base.left));
}

}  // namespace sandglass
