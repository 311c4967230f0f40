#include <fmt/core.h>

#include "providers/deer_flow/application.hpp"
#include "providers/deer_flow/deployment.hpp"

// The `sandbox:` section of deer-flow's config.yaml.
namespace sandglass::deer_flow {
namespace {

void check_mounts(const Node& mounts, SectionReader& /*reader*/) {
  for (const Node& mount : mounts.items()) {
    mount.at("host_path").text();
    mount.at("container_path").text();
    if (const auto read_only = mount.find("read_only")) read_only->boolean();
  }
}

void check_environment(const Node& environment, SectionReader& /*reader*/) {
  for (const auto& [name, value] : environment.members()) {
    if (!value.is_text()) value.fail("expected a string; put the value in quotes");
  }
}

void read_ownership(const Node& section, SectionReader& reader) {
  if (!section.is_object()) section.fail("expected a section, such as {type: redis}");
  if (!section.find("type")) reader.reading.config[std::string{store_key}] = "memory";
  reader.read_section(section, "ownership.");
}

void read_deployment(const Node& section, SectionReader& reader) {
  if (!section.is_object()) section.fail("expected a section, such as {service_type: NodePort}");
  section.allow_only({"shared_home", "service_type", "own_network", "built_in_provisioner", "host_paths",
                      "eager_start", "longest_life"});
  reader.read_section(section, "deployment.");
}

void read_provisioner_url(const Node& url, SectionReader& reader) {
  if (!url.text().empty()) reader.reading.backend = {Backend::Provisioner, "provisioner_url"};
}

void read_class(const Node& use, SectionReader& reader) {
  const std::string path = use.text();
  const size_t colon = path.find(':');
  const bool well_formed =
      colon != std::string::npos && colon > 0 && colon + 1 < path.size() &&
      std::ranges::all_of(path, [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == ':';
      });
  if (!well_formed) use.fail("expected a class, such as package.module:Provider");
  // deer-flow's package was once called `src`.
  const std::string_view own = reader.provider.class_path;
  if (path != own && path != "src" + std::string{own.substr(own.find('.'))})
    reader.reading.config[std::string{class_key}] = path;
}

using Type = SettingRule::Type;
constexpr double highest = SettingRule::highest;
constexpr double one_day = 86400;

// clang-format off
constexpr auto rules = std::to_array<SettingRule>({
    {.name = class_key, .type = Type::Custom, .read = read_class}, {"image", Type::Text}, {"home_dir", Type::Text},
    {"project_id", Type::Text}, {"workspace_id", Type::Text},
    {.name = "provisioner_url", .type = Type::CustomEvenIfVariable, .read = read_provisioner_url},
    {"provisioner_api_key", Type::Text},
    {"allow_host_bash", Type::Flag}, {"sticky", Type::Flag},
    {.name = "mounts", .type = Type::Custom, .read = check_mounts},
    {.name = "environment", .type = Type::Custom, .read = check_environment},
    {.name = "overflow_policy", .type = Type::Choice, .kept = true, .choices = "wait reject burst"},
    {"acquire_timeout", Type::Integer, true, 1}, {"burst_limit", Type::Integer, true},
    {"template", Type::Text}, {"domain", Type::Text},
    {"bash_output_max_chars", Type::Integer}, {"read_file_output_max_chars", Type::Integer},
    {"ls_output_max_chars", Type::Integer}, {"bash_command_timeout", Type::Integer, false, 1},
    {.name = "port", .type = Type::Integer, .kept = true, .high = 65435, .zero_is_default = true},
    {"replicas", Type::Integer, true, 1},
    {"idle_timeout", Type::Integer, true, -highest}, {"keep_for", Type::Integer, true},
    {"container_prefix", Type::Text, true},
    {"thread_data_mounts", Type::Flag, true},
    {"health_check_skip_seconds", Type::Number, true},
    {"max_duration", Type::Number, true, -highest},
    {"api_key", Type::OptionalApiKey}, {"base_url", Type::Endpoint},
    {.name = "ownership", .type = Type::Custom, .read = read_ownership},
    {.name = store_key, .type = Type::Choice, .kept = true, .choices = "memory redis"},
    {"ownership.redis_url", Type::Text},
    {"ownership.key_prefix", Type::Text, true},
    // Upstream takes any positive interval, but a shorter one cannot be told from a spin.
    {"ownership.renewal_interval_seconds", Type::Number, true, 0.1, one_day},
    {"ownership.ttl_multiplier", Type::Number, true, 2, one_day},
    // These are sandglass's own.
    {.name = "deployment", .type = Type::Custom, .read = read_deployment},
    {shared_home_key, Type::Flag, true}, {eager_start_key, Type::Flag, true}, {longest_life_key, Type::Number, true},
    {own_network_key, Type::Flag, true},
    {built_in_provisioner_key, Type::Flag, true}, {host_paths_key, Type::Flag, true},
    {.name = service_type_key, .type = Type::Choice, .kept = true, .choices = "ClusterIP NodePort"},
});
// clang-format on

/// `use` names a class. Null if that is not one of deer-flow's own providers.
const ProviderInfo* provider_named_in(const Node& section) {
  const auto use = section.find("use");
  if (!use) return nullptr;
  const auto class_name = [](std::string_view path) { return path.substr(path.rfind(':') + 1); };
  const std::string path = use->text();

  for (const ProviderInfo& provider : providers()) {
    if (provider.application != &application) continue;
    if (class_name(provider.class_path) == class_name(path)) return &provider;
  }
  return nullptr;
}

// With no `ownership:` section, upstream follows the stream bridge, or else keeps leases in memory. Its
// Compose file sets the bridge by an environment variable, so a config that names none leaves the store open.
void infer_lease_store(const Node& root, const Node& sandbox, UserConfig& user) {
  if (!user.provider->has(Trait::SharesLeases) || sandbox.find("ownership")) return;
  const auto bridge = root.find("stream_bridge");
  const auto type = bridge ? bridge->find("type") : std::nullopt;
  const bool redis = type && type->text() == "redis";
  if (redis) {
    user.config[std::string{store_key}] = "redis";
    return;
  }
  user.notes.push_back(
      sandbox.place() +
      ": the config names no lease store. Under deer-flow's Compose file it is Redis, and otherwise memory, "
      "which is safe only for one gateway; set sandbox.ownership.type to judge just one");
}

UserConfig read_file(const std::string& text, const std::string& file, const ProviderInfo* wanted) {
  const Node root = Node::parse_yaml(text, file, {"sandbox", "stream_bridge"});
  const auto sandbox = root.find("sandbox");
  if (!sandbox) root.fail("it has no 'sandbox:' section" + advice_on_other_applications(application));
  const Node use = sandbox->at("use");
  const ProviderInfo* named = provider_named_in(*sandbox);
  const ProviderInfo& provider = named != nullptr    ? *named
                                 : wanted != nullptr ? *wanted
                                                     : providers().front();
  if (wanted != nullptr && wanted != &provider) {
    use.fail(fmt::format("this config is for the {0} provider, not {1}; use --provider {0} or leave it out",
                         provider.name, wanted->name));
  }
  UserConfig user{read_config(*sandbox, provider, ConfigSource::UsersFile), &provider};
  // The other providers ignore `provisioner_url`.
  if (!provider.backends.contains(Backend::Provisioner)) user.backend.reset();
  if (named == nullptr && wanted == nullptr) {
    user.notes.push_back(
        fmt::format("{}: {} is run and judged as a kind of {} provider; --provider names another kind",
                    use.place(), use.text(), provider.name));
  }
  infer_lease_store(root, *sandbox, user);
  return user;
}

}  // namespace

std::span<const SettingRule> setting_rules(const ProviderInfo& /*provider*/) {
  return rules;
}

constexpr ConfigFormat config_format{setting_rules, read_file, provider_named_in,
                                     store_key,     false,     &advice_rules};

}  // namespace sandglass::deer_flow
