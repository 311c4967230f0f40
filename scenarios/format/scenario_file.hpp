#pragma once

#include "model/scenario.hpp"
#include "scenarios/format/node.hpp"

namespace sandglass {

inline constexpr size_t most_steps = 10'000;
inline constexpr size_t most_gateways = 64;
inline constexpr Duration longest_scenario = 168h;

/// Checks a scenario or counterexample, and orders its steps by time. Throws InputError.
Scenario read_scenario(const Node& root);
Scenario parse_scenario(std::string_view text, const std::string& file);

/// The text of its file, with a step on each line.
std::string format_scenario(const Scenario& scenario);

/// Throws InputError, with no place, if the provider cannot run on the backend.
void check_backend(const ProviderInfo& provider, Backend backend);

}  // namespace sandglass
