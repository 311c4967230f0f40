#pragma once

#include "model/basics/rng.hpp"
#include "scenarios/generate/campaign.hpp"

namespace sandglass {

/// Draws one hour of work and faults from the campaign's profile. It knows no particular race: each run
/// switches on a random subset of the profile, and puts about half of its faults near some caller's start.
Scenario generate_scenario(const Campaign& campaign, Rng& rng);

}  // namespace sandglass
