#pragma once

#include "campaign/check_session.hpp"

namespace sandglass {

/// Searches two trees with the same runs, and sorts their findings into new, fixed and unchanged.
Result compare_trees(CheckSession& base, CheckSession& head, const Campaign& campaign,
                     const Baseline& baseline, Budget budget);

}  // namespace sandglass
