#include "scenarios/search/scaling.hpp"

#include <algorithm>

namespace sandglass {

std::optional<Scenario> with_a_peer(Scenario scenario, const Campaign& campaign, Rng& rng) {
  const std::vector<std::string> gateways = gateways_of(scenario);
  if (gateways.size() != 1 || campaign.gateways > 0 || !Settings{scenario.config, *scenario.provider}.redis ||
      draw_gateway_count(campaign, rng) == 1)
    return std::nullopt;
  const std::string peer = gateway_name(gateways.front() == gateway_name(0) ? 1 : 0);
  scenario.steps.push_back({.at = Time{rng.between(0s, 30s)}, .action = Action::Start, .on = peer});
  sort_steps(scenario);
  return scenario;
}

std::optional<Scenario> scaled_down(const Scenario& scenario) {
  const auto found = std::find_if(scenario.steps.rbegin(), scenario.steps.rend(),
                                  [](const Step& step) { return step.action == Action::Shutdown; });
  if (found == scenario.steps.rend() || gateways_of(scenario).size() < 2) return std::nullopt;
  Scenario smaller = scenario;
  const auto last = smaller.steps.end() - (found - scenario.steps.rbegin()) - 1;
  last->lasts.reset();
  const auto is_on_it = [&](const Step& step) { return step.on == found->on; };
  smaller.steps.erase(std::remove_if(last + 1, smaller.steps.end(), is_on_it), smaller.steps.end());
  drop_dangling_steps(smaller);
  return smaller;
}

Scenario draw_scale_down(ShortScenarios& generator) {
  constexpr int most_draws = 8;
  Scenario scenario = generator.draw_empty();
  for (int draws = 1; draws < most_draws && scenario.steps.size() < 2; ++draws)
    scenario = generator.draw_empty();
  generator.add_plain_caller(scenario, 0s, thread_name(1));
  const Time at = generator.add_plain_caller(scenario, 1s, thread_name(2), 60s).at + 15s;
  scenario.steps.push_back({.at = at, .action = Action::Shutdown, .on = gateway_name(0)});
  sort_steps(scenario);
  return scenario;
}

}  // namespace sandglass
