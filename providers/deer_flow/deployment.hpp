#pragma once

#include "scenarios/format/deployment.hpp"

namespace sandglass::deer_flow {

extern const AdviceRules advice_rules;

}  // namespace sandglass::deer_flow
