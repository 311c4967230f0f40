#pragma once

#include "scenarios/logs/match_score.hpp"

namespace sandglass {

bool breaks_any_invariant(const Ledger& ledger);

/// Why a run says nothing of the incident in its scenario's log; or empty.
std::string doubt_about(const Ledger& ledger, const MatchScore& match_score);

}  // namespace sandglass
