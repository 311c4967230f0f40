#include "scenarios/campaign.hpp"

#include "model/names.hpp"
#include "scenarios/generator.hpp"

namespace sandglass {
namespace {

void nudge(Scenario& scenario, Dice& dice) {
  const Duration reach = dice.spread(20ms, 40s);
  for (Step& step : scenario.steps) {
    if (dice.one_in(2)) step.at = std::max(Time{}, step.at + dice.between(-reach, reach));
    if (step.lasts && dice.one_in(2))
      step.lasts = std::max(Duration{0}, *step.lasts + dice.between(-reach, reach));
  }
  sort_steps(scenario);
}

}  // namespace

Scenario scenario_for(const Campaign& campaign, uint64_t run) {
  if (campaign.kind == Campaign::Kind::Generated) {
    // Each caller policy meets the same scenarios, so that their costs can be compared.
    const bool compares =
        campaign.base.provider->application == Application::RagFlow && !campaign.caller_pinned;
    const size_t policies = compares ? caller_policies().size() : 1;
    Dice dice{mix(campaign.seed, run / policies)};
    Scenario scenario = generate_scenario(campaign, dice);
    if (compares) scenario.caller = caller_policies()[run % policies].policy;
    scenario.choices = Choices{dice.choice_seed(), {}};
    return scenario;
  }
  Scenario scenario = campaign.base;
  if (!scenario.choices) scenario.choices.emplace();
  if (run == 0) return scenario;
  Dice dice{mix(campaign.seed, run)};
  if (campaign.kind == Campaign::Kind::Neighbourhood) {
    nudge(scenario, dice);
    if (dice.one_in(2)) return scenario;
  }
  scenario.choices->seed = dice.choice_seed();
  return scenario;
}

std::vector<Action> faults_of(const Campaign& campaign) {
  const Scenario& base = campaign.base;
  const bool may_use_redis = text_or(base.config, "ownership.type", "redis") == "redis";
  std::vector<Action> drawn;
  for (const ActionInfo& fault : faults()) {
    const bool wanted = campaign.only_faults.empty() ? fault.profile <= campaign.profile
                                                     : contains(campaign.only_faults, fault.name);
    // A suspension needs a moment, which a random hour does not know.
    const bool drawable = fault.action != Action::Suspend || campaign.strategy != "random";
    if (wanted && drawable && applies(fault, *base.provider, base.backend) &&
        (may_use_redis || !needs_redis(fault.action))) {
      drawn.push_back(fault.action);
    }
  }
  return drawn;
}

}  // namespace sandglass
