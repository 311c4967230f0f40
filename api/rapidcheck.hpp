#pragma once

#include <rapidcheck.h>

#include <ostream>

#include "sandglass.hpp"

// Scenarios as rapidcheck generators. A program that includes this links rapidcheck itself.
namespace sandglass {

/// The checker shrinks a scenario far better than its seed could be, so rapidcheck does not try.
inline rc::Gen<Scenario> scenarios(Plan plan) {
  const auto seeds = rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
  return rc::gen::map(seeds,
                      [wanted = std::move(plan)](uint64_t seed) { return draw_scenario(wanted, seed); });
}

/// How rapidcheck prints one.
inline void showValue(const Scenario& scenario, std::ostream& out) {
  out << "a scenario of " << scenario.steps.size() << " steps";
}

/// Fails the running property, with the shrunk timeline and scenario, if an invariant breaks.
inline void assert_holds(Checker& checker, const Scenario& scenario) {
  if (const auto found = checker.check(scenario)) RC_FAIL("\n" + found->timeline + to_text(found->scenario));
}

}  // namespace sandglass
