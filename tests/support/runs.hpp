#pragma once

#include <set>
#include <string>

#include "model/scenario/scenario.hpp"
#include "providers/native_factory.hpp"
#include "sim/simulator.hpp"

namespace sandglass::test {

/// A scenario from the members of its file, without `"format"`. Its choices are the default ones.
Scenario scenario(const std::string& members);

/// Each as "invariant/kind".
using Broken = std::set<std::string>;
Broken broken_in(const Scenario& scenario, const Trace& trace);

/// Runs the native providers.
struct Native {
  Broken broken(const Scenario& scenario) { return broken_in(scenario, simulator.run(scenario)); }

  NativeFactory factory;
  Simulator simulator{factory};
};

/// The variable's value, or an empty string.
std::string environment(const char* name);

}  // namespace sandglass::test
