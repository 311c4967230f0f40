#pragma once

#include "scenarios/format/step_json.hpp"

namespace sandglass {

/// Checks a scenario or counterexample, and orders its steps by time. Throws InputError.
/// `usual` is the provider of one that names none, in place of the default.
Scenario read_scenario(const Node& root, const ProviderInfo* usual = nullptr);
Scenario parse_scenario(std::string_view text, const std::string& file);

/// The text of its file, with a step on each line.
std::string format_scenario(const Scenario& scenario);

/// The one that a counterexample was made for; or empty.
std::string invariant_in_title(const Scenario& counterexample);

Json history_to_json(const History& history);

/// Throws InputError, with no place, if the provider cannot run on the backend.
void check_backend(const ProviderInfo& provider, Backend backend);

}  // namespace sandglass
