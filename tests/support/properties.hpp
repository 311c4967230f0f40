#pragma once

#include <rapidcheck.h>

#include <boost/test/unit_test.hpp>

// rapidcheck's own header must come after Boost.Test's.
#include <rapidcheck/boost_test.h>

#include "scenarios/generate/campaign.hpp"

namespace sandglass::test {

/// A number in `low..high`, whatever size rapidcheck is at.
template <class Number>
Number any_between(Number low, Number high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Number>(low, high + 1));
}

inline Scenario any_scenario(Campaign campaign) {
  campaign.seed = any_between<uint64_t>(0, 1'000'000);
  return scenario_for(campaign, 0);
}

}  // namespace sandglass::test
