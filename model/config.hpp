#pragma once

#include <map>
#include <string>
#include <variant>

#include "model/catalog.hpp"
#include "model/time.hpp"

namespace sandglass {

using ConfigValue = std::variant<bool, double, std::string>;

/// deer-flow's `sandbox:` section or RAGFlow's provider settings, flattened: "ownership.type".
/// It never holds a secret; those are dropped or replaced on input.
using Config = std::map<std::string, ConfigValue, std::less<>>;

/// What stands in a config for a key that the fake cloud accepts.
inline constexpr std::string_view valid_api_key = "valid";
/// Endpoints that belong to another account, and that do not answer.
inline constexpr std::string_view wrong_endpoint = "wrong";
inline constexpr std::string_view unreachable_endpoint = "unreachable";

double number_or(const Config& config, std::string_view key, double fallback);
std::string text_or(const Config& config, std::string_view key, std::string_view fallback);

/// A config with upstream's defaults filled in: what a provider promises, and by when.
struct Settings {
  Settings(const Config& config, const ProviderInfo& provider);

  int replicas;
  Duration idle_timeout;  ///< zero: idle sandboxes are kept for good
  bool redis;
  Duration renewal_interval;
  Duration lease;
  Duration lifetime;  ///< zero: the platform sets no limit
};

}  // namespace sandglass
