#pragma once

#include "scenarios/generate/campaign.hpp"

namespace sandglass {

/// Scenarios that go past a number in the code, which may be a time or a count. Drawn ones have a few callers
/// and last some minutes, so they never come to a limit of half an hour, or of fifty uses.
std::vector<Scenario> scenarios_past(int64_t number, const Campaign& campaign);

}  // namespace sandglass
