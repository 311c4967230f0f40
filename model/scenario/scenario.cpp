#include "model/scenario/scenario.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"

namespace sandglass {
namespace {

std::string as_id(const std::string& name) {
  const bool accepted = name.size() <= 64 && std::ranges::all_of(name, [](unsigned char letter) {
                          return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
                        });
  return accepted ? name : to_hex(hash_text(name));
}

}  // namespace

const CallerPolicyInfo* caller_policy_of(const Scenario& scenario) {
  const auto& policies = scenario.provider->application->caller_policies;
  return policies.empty() ? nullptr : &policies[scenario.caller];
}

std::string class_path_of(const Scenario& scenario) {
  return text_or(scenario.config, class_key, scenario.provider->class_path);
}

Tenant tenant_of(const Step& step) {
  return {step.thread, as_id(step.thread), step.user.empty() ? "default" : as_id(step.user)};
}

bool has_cluster(const Scenario& scenario) {
  return scenario.backend == Backend::Kubernetes ||
         (scenario.backend == Backend::Provisioner && std::ranges::count(scenario.real, "kubernetes") > 0 &&
          !scenario.provider->has(Trait::Adapter) &&
          !flag_or(scenario.config, built_in_provisioner_key, false));
}

Deployment::Deployment(const Scenario& scenario) {
  const Config& config = scenario.config;
  // The provisioner's Helm chart gives the gateways one volume.
  shares_disk = flag_or(
      config, shared_home_key,
      info(scenario.backend).has(BackendTrait::SharedDisk) || scenario.backend == Backend::Provisioner);
  node_ports = text_or(config, service_type_key, "ClusterIP") == "NodePort";
  own_network = flag_or(config, own_network_key, false);
  starts_eagerly = flag_or(config, eager_start_key, false);
  longest_life = from_seconds(number_or(config, longest_life_key, 0));
}

Settings widest_settings(const Scenario& scenario) {
  Settings widest{scenario.config, *scenario.provider};
  for (const Step& step : scenario.steps) {
    if (step.config.empty()) continue;
    Config config = step.config;
    config.insert(scenario.config.begin(), scenario.config.end());
    const Settings own{config, *scenario.provider};
    widest.replicas = std::max(widest.replicas, own.replicas);
    widest.burst = std::max(widest.burst, own.burst);
    widest.lease = std::max(widest.lease, own.lease);
    widest.lifetime = std::max(widest.lifetime, own.lifetime);
    widest.keep_for = std::min(widest.keep_for, own.keep_for);
    widest.idle_timeout = std::min(widest.idle_timeout, own.idle_timeout) == 0s
                              ? 0s
                              : std::max(widest.idle_timeout, own.idle_timeout);
  }
  return widest;
}

std::string gateway_name(size_t index) {
  return index < 26 ? std::string(1, static_cast<char>('A' + index)) : "G" + std::to_string(index + 1);
}

std::vector<std::string> gateways_of(const Scenario& scenario) {
  std::vector<std::string> names;
  for (const Step& step : scenario.steps) {
    if (!step.on.empty() && !contains(names, step.on)) names.push_back(step.on);
  }
  return names;
}

void drop_dangling_steps(Scenario& scenario) {
  for (size_t dropped = 1; dropped > 0;) {
    std::set<std::string> threads{""};
    std::set<std::string> gateways{""};
    bool resumes = false;
    for (const Step& step : scenario.steps) {
      if (is_work(step.action)) threads.insert(step.thread);
      gateways.insert(step.on);
      resumes = resumes || step.action == Action::Resume;
    }
    dropped = std::erase_if(scenario.steps, [&](const Step& step) {
      const bool trigger_dangles =
          step.when && !(threads.contains(step.when->thread) && gateways.contains(step.when->on));
      return trigger_dangles || !threads.contains(step.thread) ||
             (step.action == Action::Suspend && !step.lasts && !resumes);
    });
  }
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

std::optional<std::string> user_of(const std::string& thread, const Scenario& scenario) {
  const auto work = std::find_if(scenario.steps.rbegin(), scenario.steps.rend(), [&](const Step& step) {
    return step.thread == thread && is_work(step.action);
  });
  return work == scenario.steps.rend() ? std::nullopt : std::optional{work->user};
}

}  // namespace sandglass
