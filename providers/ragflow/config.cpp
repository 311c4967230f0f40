#include <fmt/core.h>

#include "providers/ragflow/application.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/deployment.hpp"
#include "scenarios/generate/draws.hpp"

// The settings of RAGFlow's providers: how they are checked, and what each profile draws.
namespace sandglass::ragflow {
namespace {

using Type = SettingRule::Type;

// clang-format off
// Tenki's provider reads a zero as "use the default"; UCloud's refuses one.
constexpr auto tenki_rules = std::to_array<SettingRule>({
    {"api_key", Type::RequiredApiKey}, {"base_url", Type::Endpoint}, {"image", Type::Text},
    {"timeout", Type::Integer, true}, {"max_lifetime", Type::Integer, true},
    {"max_output_bytes", Type::Integer}, {"max_artifacts", Type::Integer}, {"max_artifact_bytes", Type::Integer},
});

constexpr auto ucloud_rules = std::to_array<SettingRule>({
    {"api_key", Type::RequiredApiKey}, {"api_url", Type::Endpoint},
    {"region", Type::Text}, {"domain", Type::Text}, {"template", Type::Text},
    {"timeout", Type::Integer, true, 1}, {"sandbox_timeout", Type::Integer, true, 1},
    {"max_output_bytes", Type::Integer, false, 1}, {"max_artifacts", Type::Integer},
    {"max_artifact_bytes", Type::Integer, false, 1},
});
// clang-format on

std::span<const SettingRule> setting_rules(const ProviderInfo& provider) {
  return provider.native == &native_tenki ? std::span<const SettingRule>{tenki_rules} : ucloud_rules;
}

UserConfig read_file(const std::string& text, const std::string& file, const ProviderInfo* wanted) {
  const Node settings = Node::parse_yaml(text, file);
  if (!settings.find("api_key") && settings.find("sandbox"))
    settings.fail(fmt::format("these are not the settings of {}; leave --provider out", wanted->name));
  settings.at("api_key");
  return {read_config(settings, *wanted, ConfigSource::UsersFile), wanted};
}

void draw_config(const Campaign& campaign, size_t /*gateways*/, Scenario& scenario, Rng& rng) {
  draw_setting(scenario.config, scenario.provider->lifetime_key, {-1, -1, 120, 600}, rng);
  draw_setting(scenario.config, "timeout", {-1, -1, -1, 20}, rng);
  if (campaign.profile == Profile::Hostile && rng.one_in(4))
    scenario.config.emplace("api_key", fmt::format(" {}\n", valid_api_key));
}

void draw_execution(Step& step, const Scenario& /*scenario*/, Profile profile,
                    const WorkloadMix& /*workload*/, Rng& rng) {
  const bool hostile = profile == Profile::Hostile;
  step.action = Action::Execute;
  step.takes = rng.spread(200ms, hostile ? 60s : 15s);
  if (hostile && rng.one_in(3)) step.timeout = rng.pick<Duration>({0s, 5s, 5s, 10s, 120s, 120s});
}

DescribedDeployment read_deployment_files(const DeploymentFiles& files, const ProviderInfo* wanted) {
  if (files.config.empty() || !(files.environment + files.compose + files.helm_values).empty())
    throw InputError(fmt::format("the {} provider is described by --config alone", wanted->name));
  return {read_config_file(files.config, wanted), 1, {}};
}

std::vector<Remedy> settings_to_try(const Scenario& scenario) {
  constexpr double one_day = 86400;
  const std::string key{scenario.provider->lifetime_key};
  return {{fmt::format("set {}: {}", key, one_day), {{key, one_day}}}};
}

constexpr AdviceRules advice_rules{read_deployment_files, settings_to_try};

}  // namespace

constexpr ConfigFormat config_format{setting_rules, read_file, names_no_provider, {}, false, &advice_rules};
constexpr Draws draws{draw_config, draw_config, draw_execution, draw_execution, may_use_any_service};

}  // namespace sandglass::ragflow
