#pragma once

#include "model/results/result.hpp"

// What the work cost, and the errors that callers saw.
namespace sandglass {

/// The first row is the heading.
using Table = std::vector<std::vector<std::string>>;

/// Whether there is more than one column of costs.
bool compares_costs(const Result& result);
/// A column for each caller policy; or one for each side of a diff, and one that says which is better.
Table cost_table(const Result& result);

/// The commonest errors. In a diff, those whose counts differ most, with each side's count.
Table error_table(const Result& result, size_t most_rows);

}  // namespace sandglass
