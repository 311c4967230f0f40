#pragma once

#include "model/config.hpp"
#include "scenarios/format/node.hpp"

namespace sandglass {

struct ConfigReading {
  Config config;
  bool wants_provisioner = false;
  std::vector<std::string> notes;  ///< for the user
};

enum class ConfigSource : uint8_t { Scenario, UsersFile };

/// Checks provider settings as upstream would, and keeps only what can change a run.
/// Secrets and addresses are dropped or replaced, and a `$VAR` is left open.
ConfigReading read_config(const Node& section, const ProviderInfo& provider, ConfigSource source);

/// The provider whose class deer-flow's `sandbox.use` names.
const ProviderInfo& provider_for_class(const Node& use);

Json config_to_json(const Config& config);

}  // namespace sandglass
