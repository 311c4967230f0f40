#pragma once

#include "scenarios/format/config_format.hpp"

// What an application tells `advise`.
namespace sandglass {

/// Each is a path, or empty.
struct DeploymentFiles {
  std::string config;
  std::string environment;
  std::string compose;
  std::string helm_values;
  int gateways = 0;  ///< as the user has given it, whatever the files say; or zero
};

struct DescribedDeployment {
  UserConfig config;
  int gateways;
  /// In words, each with where it comes from. They quote no value that could be a secret.
  std::vector<std::string> facts;
};

/// One change to a deployment.
struct Remedy {
  std::string advice;
  Config settings{};
  int gateways = 0;  ///< zero: as many as there are
  std::string fix{};
  std::optional<size_t> caller{};
};

struct AdviceRules {
  /// Whatever the files do not set has the application's own default. Throws InputError.
  Hook<DescribedDeployment(const DeploymentFiles&, const ProviderInfo* wanted)> read;
  Hook<std::vector<Remedy>(const Scenario&)> settings_to_try;
};

}  // namespace sandglass
