#pragma once

#include <functional>

#include "model/invariant.hpp"
#include "model/results/finding.hpp"

namespace sandglass {

/// Gives the text of a line of the guest's source.
using ReadSource = std::function<std::string(const std::string& file, int line)>;

/// Tells how a detailed run came to the violation.
Finding describe_finding(const Ledger& ledger, const Violation& violation, const ReadSource& read_source);

}  // namespace sandglass
