#include <utility>

#include "model/catalog/adapter_outline.hpp"
#include "providers/deer_flow/application.hpp"
#include "providers/ragflow/application.hpp"

// The user's own provider, behind `--adapter` or the C++ library. It meets deer-flow's callers, and promises
// only what its config sets.
namespace sandglass::adapter {
namespace {

// clang-format off
constexpr auto provider_rows = std::to_array<ProviderInfo>({
    {.name = "custom", .summary = "your own, through --adapter", .class_path = "adapter:Adapter",
     .default_backend = Backend::Docker,
     .backends = {Backend::Docker, Backend::Provisioner, Backend::Cloud, Backend::Kubernetes},
     .traits = deer_flow::common_traits | EnumSet{Trait::SharesLeases, Trait::Adapter, Trait::RunsSetUp},
     .services = "redis sqlite"},
});
// clang-format on

Settings promises(const Config& config, const ProviderInfo& /*provider*/) {
  Settings settings = deer_flow::read_settings(config, {});
  settings.leak_after = from_seconds(number_or(config, leak_after_key, 0));
  settings.spares = static_cast<int>(number_or(config, spares_key, 0));
  settings.forgets = flag_or(config, forgets_key, false);
  return settings;
}

// An adapter may wrap one of RAGFlow's providers.
constexpr Callers callers{deer_flow::work_steps, deer_flow::make_app, ragflow::is_config_error};

/// The settings are the file's `sandbox:` section, or else the whole file.
UserConfig read_file(const std::string& text, const std::string& file, const ProviderInfo* wanted) {
  const auto section = Node::parse_yaml(text, file, {"sandbox"}).find("sandbox");
  UserConfig user{
      read_config(section ? *section : Node::parse_yaml(text, file), *wanted, ConfigSource::UsersFile),
      wanted};

  return user;
}

void read_leaks(const Node& section, SectionReader& reader) {
  if (!section.is_object()) section.fail("expected a section, such as {after: 600, spares: 2}");
  section.allow_only({"after", "spares", "forgets"});
  reader.read_section(section, "leaks.");
}

/// The settings that are promises, or that decide what is drawn. The rest is the adapter's own business.
std::span<const SettingRule> setting_rules(const ProviderInfo& provider) {
  static const auto known = [&] {
    const Names wanted{"replicas",
                       "idle_timeout",
                       "keep_for",
                       "burst_limit",
                       "ownership",
                       deer_flow::store_key,
                       "ownership.renewal_interval_seconds",
                       "ownership.ttl_multiplier"};
    using Type = SettingRule::Type;
    std::vector<SettingRule> rules{{.name = "leaks", .type = Type::Custom, .read = read_leaks},
                                   {leak_after_key, Type::Integer, true},
                                   {spares_key, Type::Integer, true},
                                   {forgets_key, Type::Flag, true}};
    std::ranges::copy_if(deer_flow::setting_rules(provider), std::back_inserter(rules),
                         [&](const SettingRule& rule) { return contains(wanted, rule.name); });
    return rules;
  }();
  return known;
}

constexpr ConfigFormat config_format{setting_rules, read_file, names_no_provider, deer_flow::store_key, true};

void draw_config(const Campaign& /*campaign*/, size_t /*gateways*/, Scenario& scenario, Rng& /*rng*/) {
  scenario.config.emplace(deer_flow::store_key, "redis");
}

/// Draws as deer-flow does, and then fits the step to the callers and operations that the adapter has.
template <auto Draw>
void draw_own_work(Step& step, const Scenario& scenario, Profile profile, const WorkloadMix& workload,
                   Rng& rng) {
  const Step arrival = step;
  Draw(step, scenario, profile, workload, rng);
  const AdapterOutline& outline = adapter_outline();
  if (!outline.has_caller("subagent")) step.subagents.reset();
  if (!outline.has_caller("cancel")) step.cancel_after.reset();
  const bool is_operation = !outline.operations.empty() && rng.one_in(3);
  if (!is_operation && outline.takes(step)) return;
  const Step drawn = std::exchange(step, arrival);
  step.action = is_operation ? Action::Operation : Action::Turn;
  step.user = drawn.user;
  step.queued = !workload.overlap;
  if (!is_operation) return;
  step.name = outline.operations[rng.index(outline.operations.size())];
  step.seed = rng.between(1, INT32_MAX);
}

bool may_use(const Config& config, std::string_view service) {
  return service == "sqlite" ? adapter_outline().may_use_sqlite : deer_flow::may_use(config, service);
}

constexpr Draws draws{draw_config, draw_config, draw_own_work<deer_flow::draw_work>,
                      draw_own_work<deer_flow::draw_short_work>, may_use};

constexpr GuestLayout guest{
    "sandglass_adapter", ".", "backend/.venv .venv",
    "python3 -m venv {0}/.venv && {0}/.venv/bin/pip install greenlet    which sandglass then finds"};

}  // namespace

extern constexpr Application application{"adapter", provider_rows, {},    promises, deer_flow::leases,
                                         callers,   config_format, draws, guest};

}  // namespace sandglass::adapter
