#pragma once

#include "campaign/gate/costs.hpp"
#include "campaign/search/check_session.hpp"

namespace sandglass {

/// A tree, or a config. Where the sides are trees, each side's workers have the other as their second.
struct Side {
  CheckSession& session;
  Campaign campaign;
};

struct ComparisonOptions {
  Budget budget;
  CostLimits limits;
  /// The first runs are the campaign's own, and the rest `guided`, aimed at the functions that have changed.
  bool aims = false;
  bool shrinks_unchanged = false;
  /// The base makes only the first of the guided runs, if nothing shows that it behaves otherwise.
  bool may_spare_base = false;
};

/// Searches both sides, and sorts their findings into new, fixed and unchanged.
Result compare_sides(const Side& base, const Side& head, const Baseline& baseline, ComparisonOptions options);

/// Searches gateways of both trees side by side, in `both`. Adds what shows there and on neither tree alone.
void add_rolling_deploy(const Side& base, const Side& head, CheckSession& both, Result& result);

}  // namespace sandglass
