#pragma once

#include "model/catalog/application.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/generate/draws.hpp"
#include "sim/run/callers.hpp"

// deer-flow's parts. The adapter is driven and configured as deer-flow's providers are, and reuses some.
namespace sandglass::deer_flow {

inline constexpr EnumSet<Trait> common_traits{Trait::Handles, Trait::Capacity, Trait::Downloads, Trait::Locks,
                                              Trait::Serves};

extern const Application application;

// application.cpp
extern const LeaseCodec leases;
/// What the config promises, with `defaults` for what it does not set.
Settings read_settings(const Config& config, Settings defaults);

// callers.cpp
extern const std::array<ActionInfo, 4> work_steps;
std::unique_ptr<GatewayApp> make_app(World& world, GatewayLife& life);

// config.cpp
extern const ConfigFormat config_format;
std::span<const SettingRule> setting_rules(const ProviderInfo& provider);
inline constexpr std::string_view store_key = "ownership.type";
/// The provisioner mounts folders of the node, and not claims.
inline constexpr std::string_view host_paths_key = "deployment.host_paths";

// draws.cpp
extern const Draws draws;
void draw_work(Step& step, const Scenario& scenario, Profile profile, const WorkloadMix& workload, Rng& rng);
void draw_short_work(Step& step, const Scenario& scenario, Profile profile, const WorkloadMix& workload,
                     Rng& rng);
bool may_use(const Config& config, std::string_view service);

// log_messages.cpp
extern const LogDialect aio_logs;

}  // namespace sandglass::deer_flow
