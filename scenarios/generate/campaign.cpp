#include "scenarios/generate/campaign.hpp"

#include "model/basics/names.hpp"
#include "scenarios/generate/draws.hpp"
#include "scenarios/generate/generator.hpp"
#include "sim/run/callers.hpp"

namespace sandglass {
namespace {

/// "The next lock after 180.146 s" is another place in code that is a little slower. An event of the world,
/// such as the marking of a lease, is the same place on any revision.
void anchor_to_an_event(Scenario& scenario, Rng& rng) {
  using enum TriggerEvent;
  constexpr std::array events{MarksLease, MarksLease, TakesLease, SendsStop, Acquired, Releases};
  const TriggerEvent event = events.at(rng.index(events.size()));
  for (Step& step : scenario.steps) {
    if (!is_timed_to_the_moment(step)) continue;
    step.when = Trigger{.moment = event, .on = step.when->on};
    step.at = std::max(Time{}, step.at - 2s);
  }
}

/// In code that takes one more lock or makes one more call, the same place has another count.
Scenario with_other_counts(Scenario scenario, Rng& rng) {
  for (Step& step : scenario.steps) {
    if (is_timed_to_the_moment(step))
      step.when->nth = std::max<int64_t>(1, step.when->nth + rng.between(-3, 3));
  }
  return scenario;
}

/// Gateways that start together tick together, and one period may then hide a window that another shows.
void start_out_of_step(Scenario& scenario, Rng& rng) {
  constexpr Duration spread = 2min;
  for (Step& step : scenario.steps) step.at += spread;
  for (const std::string& gateway : gateways_of(scenario)) {
    const Duration sooner = rng.between(0s, spread);
    const auto first = std::ranges::find(scenario.steps, gateway, &Step::on);
    if (first->action == Action::Start) {
      first->at -= sooner;
    } else {
      scenario.steps.push_back({.at = Time{spread - sooner}, .action = Action::Start, .on = gateway});
    }
  }
}

/// Moves the later steps together, so that they keep their order and meet the timers at another phase.
void shift_against_timers(Scenario& scenario, Rng& rng) {
  if (scenario.steps.empty()) return;
  const size_t first = scenario.steps.size() == 1 ? 0 : 1 + rng.index(scenario.steps.size() - 1);
  const Duration shift = rng.between(-60s, 120s);
  for (size_t index = first; index < scenario.steps.size(); ++index)
    scenario.steps[index].at = std::max(Time{}, scenario.steps[index].at + shift);
  start_out_of_step(scenario, rng);
}

/// Has one step wait for an event, so that it finds a window wherever each side's timers have put that.
void follow_an_event(Scenario& scenario, Rng& rng) {
  using enum TriggerEvent;
  constexpr std::array events{SendsStop, SendsStop, SendsStop, MarksLease, TakesLease, Releases};
  if (scenario.steps.empty()) return;
  Step& step = rng.one_in(3) ? scenario.steps[rng.index(scenario.steps.size())] : scenario.steps.back();
  if (step.when) return;
  step.when = Trigger{.moment = events.at(rng.index(events.size()))};
  step.at = std::max(Time{}, step.at - rng.between(2s, 90s));
}

/// No profile lets a thread have two turns at once, and `steady` keeps all of its callers apart. Nor may a
/// fault grow longer, since the profile bounds that.
void nudge(Scenario& scenario, const Campaign& campaign, Rng& rng) {
  const Action plain_work = scenario.provider->application->callers.steps.front().action;
  if (campaign.moves_far) (rng.one_in(3) ? shift_against_timers : follow_an_event)(scenario, rng);
  const Duration reach = campaign.moves_far ? Duration{20ms} : rng.spread(20ms, 40s);
  for (Step& step : scenario.steps) {
    if (rng.one_in(2)) step.at = std::max(Time{}, step.at + rng.between(-reach, reach));
    if (step.lasts && rng.one_in(2)) {
      const Duration most = is_fault(step.action) ? Duration{0} : reach;
      step.lasts = std::max(Duration{0}, *step.lasts + rng.between(-reach, most));
    }
    const bool is_kept_apart =
        !campaign.keeps_overlaps && (campaign.profile == Profile::Steady || step.action == plain_work);
    step.beside &= !is_kept_apart;
    step.queued |= is_kept_apart && info(step.action).takes(Field::Queued);
  }
  sort_steps(scenario);
}

}  // namespace

Scenario scenario_for(const Campaign& campaign, uint64_t run) {
  if (campaign.kind == Campaign::Kind::Generated) {
    // Each caller policy meets the same scenarios, so that their costs can be compared.
    const size_t known_policies = campaign.base.provider->application->caller_policies.size();
    const bool compares = known_policies > 0 && !campaign.caller_pinned;
    const size_t policies = compares ? known_policies : 1;
    Rng rng{mix(campaign.seed, run / policies)};
    Scenario scenario = generate_scenario(campaign, rng);
    if (compares) scenario.caller = run % policies;
    scenario.choices = Choices{rng.choice_seed(), {}};
    return scenario;
  }
  Scenario scenario = campaign.base;
  if (!scenario.choices) scenario.choices.emplace();
  if (run == 0) return scenario;
  Rng rng{mix(campaign.seed, run)};
  if (campaign.kind == Campaign::Kind::Neighbourhood) {
    if (std::ranges::any_of(scenario.steps, is_timed_to_the_moment)) {
      if (rng.one_in(4)) return with_other_counts(std::move(scenario), rng);
      if (rng.one_in(2)) anchor_to_an_event(scenario, rng);
    }
    nudge(scenario, campaign, rng);
    if (rng.one_in(2)) return scenario;
  }
  scenario.choices->seed = rng.choice_seed();
  return scenario;
}

std::vector<Action> faults_of(const Campaign& campaign) {
  const Scenario& base = campaign.base;

  std::vector<Action> drawn;
  for (const ActionInfo& fault : faults()) {
    const bool wanted = campaign.only_faults.empty() ? fault.profile <= campaign.profile
                                                     : contains(campaign.only_faults, fault.name);
    // A suspension needs a trigger, which a random scenario has not.
    const bool drawable = fault.action != Action::Suspend || campaign.strategy != "random";
    // Such a backend is slow to stop only if it is stuck, which is not a steady state.
    const bool is_unsteady = fault.action == Action::SlowStop && campaign.profile == Profile::Steady &&
                             campaign.only_faults.empty() &&
                             info(base.backend).has(BackendTrait::KillsAfterGrace);
    if (wanted && drawable && !is_unsteady && applies(fault, *base.provider, base.backend) &&
        can_strike(fault.action, base)) {
      drawn.push_back(fault.action);
    }
  }
  return drawn;
}

}  // namespace sandglass
