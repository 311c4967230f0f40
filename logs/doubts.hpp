#pragma once

#include "logs/match_score.hpp"

namespace sandglass {

/// Why a run says nothing of the incident in the log; or empty.
std::string what_does_not_match(const std::vector<LogEntry>& log, const MatchScore& score);

/// What keeps a run that holds from clearing the log; or empty.
std::string what_may_be_harm(const Ledger& ledger, const MatchScore& score);

}  // namespace sandglass
