#pragma once

#include "campaign/check_session.hpp"

namespace sandglass {

/// Searches two trees with the same runs, and sorts their findings into new, fixed and unchanged.
Result compare_trees(CheckSession& base, CheckSession& head, const Campaign& campaign,
                     const Baseline& baseline, Budget budget);

/// Searches gateways of both trees side by side, in `both`. Adds what shows there and on neither tree alone.
void add_rolling_deploy(CheckSession& base, CheckSession& head, CheckSession& both, const Campaign& mixed,
                        Result& result);

}  // namespace sandglass
