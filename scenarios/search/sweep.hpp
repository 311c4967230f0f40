#pragma once

#include "scenarios/generate/campaign.hpp"

// A search that draws its faults may never give a changed call the one that its handler is for. A sweep gives
// each such call each fault that can hit it.
namespace sandglass {

class Simulator;

struct SweptRun {
  uint64_t key = 0;  ///< alike for the same fault at the same call, whatever the lead
  int rank = 0;      ///< the lowest are the most worth making
  Scenario scenario;
};

/// For the calls in the campaign's leads that are beside a changed statement of either side, or at which the
/// sides part.
std::vector<SweptRun> plan_sweep(Simulator& simulator, const Campaign& campaign);

}  // namespace sandglass
