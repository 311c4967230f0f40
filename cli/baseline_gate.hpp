#pragma once

#include "campaign/search/check_session.hpp"
#include "cli/options.hpp"

namespace sandglass {

/// Marks the findings that the baseline accepts, and updates it if the flags say so. Where it names a commit
/// that the checkout's repository has, a comparison with that commit decides instead.
void hold_against(Baseline baseline, const Options& options, WorkerPool& workers, const Campaign& like,
                  Result& result);

}  // namespace sandglass
