#pragma once

#include <span>
#include <string>

#include "model/results/finding.hpp"

// Decisions and their harm, in words.
namespace sandglass {

struct DecisionKind {
  std::string_view name;
  std::string_view title;
};

/// Those that are read from a run's history, and then one for each other "invariant/kind".
std::span<const DecisionKind> decision_kinds();

std::string title_of(std::string_view decision);

/// Gravest first.
std::span<const std::string_view> severities();
std::string_view severity_of(const Site& site);

/// A poll runs nothing in the sandbox that it reaches, so it is a cause apart from a command that went
/// astray.
inline constexpr std::string_view misled_poll = "poll-misled";

}  // namespace sandglass
