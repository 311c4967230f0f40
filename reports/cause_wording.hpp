#pragma once

#include "model/results/cause.hpp"
#include "reports/tables.hpp"

// A cause in words that read the same in every report format.
namespace sandglass {

/// Such as "a lease vanished; 2 gateways; replicas=1", or "nothing".
std::string needs_in_words(const CauseNeeds& needs);
/// Such as "reap (pool.py:52)". Empty if the run does not show it.
std::string place_of(const Story::SourceLine& source);

/// Such as "new, high: A sandbox is ... (c-01234567)".
std::string heading_of(const Cause& cause);
/// Labels and texts: where it was decided, what it needs, and what else is known of it.
std::vector<std::pair<std::string, std::string>> facts_of(const Cause& cause, const Finding& route);

Table causes_table(const std::vector<Cause>& causes);

}  // namespace sandglass
