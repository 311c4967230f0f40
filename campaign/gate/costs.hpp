#pragma once

#include "scenarios/search/search.hpp"

namespace sandglass {

/// How much worse the head may be than the base, in percent.
struct CostLimits {
  double failed_rise;   ///< of all callers
  double acquire_rise;  ///< of the base's mean time
  double leak_rise;     ///< of the base's leaked sandbox time
};

/// Whether more runs are unlikely to change what `cost_rises` says.
bool are_costs_clear(const SearchResult& paired, CostLimits limits);

/// In words, each cost that is past its limit, and higher beyond chance in the runs that both sides made.
std::vector<std::string> cost_rises(const SearchResult& paired, CostLimits limits);

}  // namespace sandglass
