#pragma once

#include "model/basics/rng.hpp"
#include "scenarios/generate/campaign.hpp"

// What a profile allows: the parts from which every strategy builds its scenarios.
namespace sandglass {

/// How one run's users behave.
struct WorkloadMix {
  Duration pause;  ///< the longest between two bursts of a conversation
  bool overlap, subagents, uploads, downloads, long_calls, async, cancels;
  bool file_tools = false;  ///< only a search for changed lines has a use for those
};

/// A setting of the deployment that reaches the code as an environment variable.
struct PassedSetting {
  std::string_view key;
  std::string_view variable;
  std::string_view if_unread;  ///< what the deployment is like with code that does not read it
};

/// What an application's settings and callers may be.
struct Draws {
  using DrawConfig = Hook<void(const Campaign&, size_t gateways, Scenario&, Rng&)>;
  using DrawWork = Hook<void(Step&, const Scenario&, Profile, const WorkloadMix&, Rng&)>;

  DrawConfig config;        ///< sets the keys that the scenario's config lacks
  DrawConfig tight_config;  ///< the same for a scenario of a few steps, where limits must be reached soon
  DrawWork work;            ///< makes a step that has its gateway and conversation some caller's
  DrawWork short_work;      ///< the same for a scenario of a few steps
  /// False if the config rules out an optional service, so that its faults have nothing to hit.
  Hook<bool(const Config&, std::string_view service)> may_use;
  /// Changes the profile's mix to what the application does in production. It may be null.
  void (*adapt_mix)(WorkloadMix&, const Campaign&, Rng&) = nullptr;
  std::span<const PassedSetting> passed = {};
};

inline bool may_use_any_service(const Config& /*config*/, std::string_view /*service*/) {
  return true;
}

/// Draws a setting unless the config has it. A negative value leaves the application's default.
void draw_setting(Config& config, std::string_view key, std::initializer_list<double> values, Rng& rng);

size_t draw_gateway_count(const Campaign& campaign, Rng& rng);
WorkloadMix draw_workload_mix(Profile profile, Rng& rng);
/// In a rolling deploy, gives some gateways the base's tree: at least one, and not all.
void draw_trees(const Campaign& campaign, size_t gateways, Scenario& scenario, Rng& rng);

/// Whether the scenario's config leaves the fault something to hit.
bool can_strike(Action fault, const Scenario& scenario);
/// Says how long or how much a fault step is. Returns true if it should hit one gateway, and not all.
bool draw_severity(Step& step, const Scenario& scenario, Profile profile, Rng& rng);

}  // namespace sandglass
