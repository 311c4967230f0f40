#include "providers/deer_flow/application.hpp"

#include <algorithm>

#include "model/catalog/lease_codec.hpp"
#include "providers/deer_flow/aio/provider.hpp"

namespace sandglass::deer_flow {
namespace {

constexpr auto leased_traits = common_traits | EnumSet{Trait::SharesLeases};
constexpr auto hosted_traits = common_traits | EnumSet{Trait::RunsSetUp};

// clang-format off
constexpr auto provider_rows = std::to_array<ProviderInfo>({
    {.name = "aio", .summary = "deer-flow's containers, shared between gateways through leases",
     .class_path = "deerflow.community.aio_sandbox:AioSandboxProvider",
     .default_backend = Backend::Docker, .backends = {Backend::Docker, Backend::Provisioner},
     .traits = leased_traits, .services = "redis", .native = &aio::native, .logs = &aio_logs},
    {.name = "tenki", .summary = "deer-flow's Tenki cloud VMs, with a warm pool",
     .class_path = "deerflow.community.tenki:TenkiSandboxProvider",
     .default_backend = Backend::Cloud, .backends = {Backend::Cloud},
     .traits = hosted_traits, .lifetime_key = "max_duration", .default_lifetime = 4 * 3600},
    {.name = "boxlite", .summary = "deer-flow's BoxLite micro-VMs, with a warm pool",
     .class_path = "deerflow.community.boxlite:BoxliteProvider",
     .default_backend = Backend::Microvm, .backends = {Backend::Microvm}, .traits = hosted_traits},
    {.name = "e2b", .summary = "deer-flow's E2B cloud VMs, with leases and a capacity ledger in Redis",
     .class_path = "deerflow.community.e2b_sandbox:E2BSandboxProvider",
     .default_backend = Backend::Cloud, .backends = {Backend::Cloud},
     .traits = leased_traits | hosted_traits |
               EnumSet{Trait::HardCapacity, Trait::OneSandboxEach, Trait::ChecksSetUp, Trait::ReportsErrors},
     .services = "redis", .lifetime_key = "idle_timeout", .default_lifetime = 1800},
    {.name = "local", .summary = "deer-flow's directories on the gateway's own host",
     .class_path = "deerflow.sandbox.local:LocalSandboxProvider",
     .default_backend = Backend::Host, .backends = {Backend::Host}, .traits = common_traits},
});
// clang-format on

Settings promises(const Config& config, const ProviderInfo& provider) {
  Settings defaults;
  defaults.replicas = 3;
  defaults.idle_timeout = 1s * (provider.lifetime_key == "idle_timeout" ? provider.default_lifetime : 600);
  return read_settings(config, defaults);
}

constexpr Callers callers{work_steps, make_app, [](const Failure& /*failure*/) { return false; }};

constexpr GuestLayout guest{"sandglass_deer_flow", "backend/packages/harness packages/harness .",
                            "backend/.venv .venv",
                            "(cd {}/backend && uv sync)    makes deer-flow's own environment (Python 3.12), "
                            "which sandglass then finds",
                            "*community/*sandbox*/* *community/warm_pool* docker/provisioner/*.py"};

}  // namespace

// A key ends in the sandbox's id. A value is `own:` or `del:`, the gateway's name, and a random id.
constexpr LeaseCodec leases{
    [](std::string_view key) { return std::optional{key.substr(key.rfind(':') + 1)}; },
    [](std::string_view value) { return value.starts_with("del:"); },
    [](std::string_view value) { return value.substr(0, value.rfind(':')); }};

Settings read_settings(const Config& config, Settings defaults) {
  Settings settings = defaults;
  settings.replicas = static_cast<int>(number_or(config, "replicas", defaults.replicas));
  if (text_or(config, "overflow_policy", "") == "burst")
    settings.burst = static_cast<int>(number_or(config, "burst_limit", 0));
  settings.idle_timeout =
      from_seconds(std::max(0.0, number_or(config, "idle_timeout", to_seconds(defaults.idle_timeout))));
  settings.keep_for = from_seconds(number_or(config, "keep_for", 0));
  settings.redis = text_or(config, store_key, "memory") == "redis";
  settings.renewal_interval = from_seconds(number_or(config, "ownership.renewal_interval_seconds", 30));
  settings.lease =
      from_seconds(to_seconds(settings.renewal_interval) * number_or(config, "ownership.ttl_multiplier", 4));
  return settings;
}

constexpr Application application{"deer-flow", provider_rows, {},    promises, leases,
                                  callers,     config_format, draws, guest};

}  // namespace sandglass::deer_flow
