#pragma once

#include "scenarios/search/short_scenarios.hpp"

// A scenario with one gateway more, or one that leaves for good.
namespace sandglass {

/// Nothing unless it has one gateway, and the campaign could have drawn two.
std::optional<Scenario> with_a_peer(Scenario scenario, const Campaign& campaign, Rng& rng);

/// The last gateway to shut down stays away, and so cannot clear up after its last life. Nothing unless it
/// has a peer.
std::optional<Scenario> scaled_down(const Scenario& scenario);

/// A gateway leaves for good, with one sandbox idle and one in use. It has a peer, if the campaign draws any.
Scenario draw_scale_down(ShortScenarios& generator);

}  // namespace sandglass
