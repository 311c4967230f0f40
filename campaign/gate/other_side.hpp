#pragma once

#include "model/results/finding.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

/// What a scenario of one side of a diff becomes on the other.
struct OtherSide {
  bool has_own_tree = false;
  /// Each has the settings that its side pins.
  Scenario here;
  Scenario there;

  Scenario moved(Scenario scenario) const {
    for (const auto& [key, value] : here.config) scenario.config.erase(key);
    for (const auto& [key, value] : there.config) scenario.config[key] = value;
    scenario.own_settings = there.own_settings;
    return scenario;
  }
};

/// Whether two trees show one race. A renamed or moved function changes a path and `decided_by`, so those do
/// not count.
inline bool is_same_race(const Site& one, const Site& other) {
  if (one.invariant != other.invariant) return false;
  return one.decision.empty() || other.decision.empty() ? one.kind == other.kind
                                                        : one.decision == other.decision;
}

}  // namespace sandglass
