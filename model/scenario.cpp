#include "model/scenario.hpp"

#include <algorithm>
#include <cctype>

#include "model/hash.hpp"
#include "model/names.hpp"

namespace sandglass {
namespace {

std::string as_id(const std::string& name) {
  const bool accepted = name.size() <= 64 && std::ranges::all_of(name, [](unsigned char letter) {
                          return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
                        });
  return accepted ? name : to_hex(hash_text(name));
}

}  // namespace

Tenant tenant_of(const Step& step) {
  return {step.thread, as_id(step.thread), step.user.empty() ? "default" : as_id(step.user)};
}

std::vector<std::string> gateways_of(const Scenario& scenario) {
  std::vector<std::string> names;
  for (const Step& step : scenario.steps) {
    if (!step.on.empty() && !contains(names, step.on)) names.push_back(step.on);
  }
  return names;
}

void sort_steps(Scenario& scenario) {
  if (std::ranges::is_sorted(scenario.steps, {}, &Step::at)) return;
  // Steps are large, so sort their positions and move each once.
  std::vector<std::pair<Time, size_t>> order;
  for (const Step& step : scenario.steps) order.emplace_back(step.at, order.size());
  std::ranges::sort(order);
  std::vector<Step> sorted;
  sorted.reserve(order.size());
  for (const auto& [at, position] : order) sorted.push_back(std::move(scenario.steps[position]));
  scenario.steps = std::move(sorted);
}

}  // namespace sandglass
