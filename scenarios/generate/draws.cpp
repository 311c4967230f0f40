#include "scenarios/generate/draws.hpp"

#include "model/catalog/fault.hpp"

namespace sandglass {

void draw_setting(Config& config, std::string_view key, std::initializer_list<double> values, Rng& rng) {
  const double value = rng.pick(values);
  if (value >= 0) config.emplace(key, value);
}

size_t draw_gateway_count(const Campaign& campaign, Rng& rng) {
  const ProviderInfo& provider = *campaign.base.provider;
  int64_t gateways =
      provider.has(Trait::SharesLeases) ? rng.pick({1, 2, 2, 2, 2, 2, 3, 3, 3, 3}) : rng.between(1, 2);
  if (info(campaign.base.backend).has(BackendTrait::SingleProcess) || provider.has(Trait::SingleGateway))
    gateways = 1;
  if (campaign.rolling) gateways = std::max<int64_t>(gateways, 2);
  return static_cast<size_t>(campaign.gateways > 0 ? campaign.gateways : gateways);
}

WorkloadMix draw_workload_mix(Profile profile, Rng& rng) {
  const auto sometimes = [&] { return profile == Profile::Hostile && rng.one_in(3); };
  // Braces order the draws.
  return {rng.pick<Duration>({4min, 8min, 15min, 25min}),
          sometimes(),
          sometimes(),
          sometimes(),
          sometimes(),
          sometimes(),
          sometimes(),
          sometimes()};
}

void draw_trees(const Campaign& campaign, size_t gateways, Scenario& scenario, Rng& rng) {
  if (!campaign.rolling) return;
  const size_t first = rng.index(gateways);
  for (int64_t count = rng.between(1, static_cast<int64_t>(gateways) - 1); count > 0; --count) {
    const std::string name = gateway_name((first + static_cast<size_t>(count)) % gateways);
    const auto start = std::ranges::find_if(
        scenario.steps, [&](const Step& step) { return step.action == Action::Start && step.on == name; });
    (start != scenario.steps.end() ? *start
                                   : scenario.steps.emplace_back(Step{.action = Action::Start, .on = name}))
        .tree = "base";
  }
}

bool can_strike(Action fault, const Scenario& scenario) {
  const std::string_view service = info(fault).needs.service;
  return (!is_fault(fault) || fault_of(fault).fits(scenario)) &&
         (service.empty() || scenario.provider->application->draws.may_use(scenario.config, service));
}

bool draw_severity(Step& step, const Scenario& scenario, Profile profile, Rng& rng) {
  FaultDraw draw{step, scenario, profile == Profile::Hostile, rng};
  fault_of(step.action).draw(draw);
  return draw.on_one_gateway;
}

}  // namespace sandglass
