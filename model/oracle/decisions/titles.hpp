#pragma once

#include <span>
#include <string>

#include "model/results/finding.hpp"

// Decisions and their harm, in words.
namespace sandglass {

struct DecisionKind {
  std::string_view name;
  std::string_view severity;
  std::string_view title;
};

/// Those that are read from a run's history, and then one for each other "invariant/kind".
std::span<const DecisionKind> decision_kinds();

std::string title_of(std::string_view decision);

/// Gravest first.
std::span<const std::string_view> severities();
/// What the victim of this one violation has suffered.
std::string_view harm_of(const Site& site);
/// That of its cause, which is the same whichever of its routes a search has met.
std::string_view severity_of(const Site& site);

/// A request that goes astray is a cause apart from what else its mistake does. A poll runs nothing in the
/// sandbox that it reaches, and so is apart from a command too.
inline constexpr std::string_view misled_poll = "poll-misled";
inline constexpr std::string_view misled_command = "command-misled";

}  // namespace sandglass
