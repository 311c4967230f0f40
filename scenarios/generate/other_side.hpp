#pragma once

#include "model/scenario/scenario.hpp"

namespace sandglass {

/// The other tree or config of a comparison, on which a campaign's runs are made too.
struct OtherSide {
  /// Which runs are paired, beside each that breaks an invariant.
  enum class Pairing : uint8_t {
    Always,
    WhereChanged,  ///< those that enter a changed function; any other is the same on both sides
    Sampled,       ///< some of those
  };

  /// The settings that one side pins.
  struct Pinned {
    Config config;
    std::string own_settings;

    bool operator==(const Pinned&) const = default;
  };

  bool has_own_tree = false;
  Pinned here{};
  Pinned there{};
  Pairing pairing = Pairing::Always;

  Scenario moved(Scenario scenario) const {
    scenario.runs_base = scenario.runs_base != has_own_tree;
    if (here == there) return scenario;
    for (const auto& [key, value] : here.config) scenario.config.erase(key);
    for (const auto& [key, value] : there.config) scenario.config[key] = value;
    scenario.own_settings = there.own_settings;
    return scenario;
  }

  OtherSide reversed() const { return {has_own_tree, there, here, pairing}; }
};

}  // namespace sandglass
