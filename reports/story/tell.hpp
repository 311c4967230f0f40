#pragma once

#include <functional>

#include "model/invariant.hpp"
#include "model/results/finding.hpp"

namespace sandglass {

/// Gives the lines of a file of the guest's source, trimmed; none if it is not in the checkout.
using ReadSource = std::function<const std::vector<std::string>&(const std::string& file)>;

/// Empty if there is no such line.
std::string line_in(const ReadSource& read_source, const std::string& file, int line);

/// Tells how a detailed run came to the violation.
Finding describe_finding(const Ledger& ledger, const Violation& violation, const ReadSource& read_source);

}  // namespace sandglass
