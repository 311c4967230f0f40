#pragma once

#include "model/results/finding.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

/// A statement that a step can wait for.
struct Place {
  std::string function;
  std::string statement;

  auto operator<=>(const Place&) const = default;
};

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

  /// The same run, on the other side.
  Scenario moved(Scenario scenario) const;
  /// Waits for this side's statement, where it waited for the very same one in the other side's words.
  Scenario in_own_words(Scenario scenario) const;
  OtherSide reversed() const;
  /// Whether one mistake is behind both, though its code has been renamed or moved. Each is of either side.
  bool is_one_cause(const Site& one, const Site& other) const;

  bool has_own_tree = false;
  Pinned here{};
  Pinned there{};
  Pairing pairing = Pairing::Always;
  /// For a function that only one side has, the one that its code came from or went to.
  std::map<std::string, std::string> aliases{};
  std::map<Place, Place> places_there{};  ///< for each of this side's that the other lacks
  std::map<Place, Place> places_here{};   ///< and the other way round
};

}  // namespace sandglass
