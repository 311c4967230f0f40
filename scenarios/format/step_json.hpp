#pragma once

#include "model/scenario/scenario.hpp"
#include "scenarios/format/node.hpp"

// The steps of a scenario file.
namespace sandglass {

inline constexpr size_t most_steps = 10'000;
inline constexpr size_t most_gateways = 64;
inline constexpr size_t longest_name = 200;
inline constexpr Duration longest_scenario = 168h;

/// A gateway's, thread's or user's.
std::string read_name(const Node& node);

/// Adds the steps, in order of time, to a scenario that has its provider. Throws InputError.
void read_steps(const Node& list, Scenario& scenario);

Json step_to_json(const Step& step);

/// With a space after each comma and colon.
std::string one_line(const Json& json);

}  // namespace sandglass
