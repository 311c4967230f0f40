#pragma once

#include "model/invariant.hpp"

namespace sandglass {

/// For each event of a detailed run up to the violation: whether it happens before the violation.
///
/// One event happens before another if they are in order on one task, if it started the other's task, if
/// one gateway did both about one thread, or if it was the last change to the lease, sandbox or port that
/// the other then met. A fault counts as a cause in any case: one that is left after shrinking is needed,
/// if only for what it prevented.
std::vector<bool> causes_of(const Violation& violation, const Trace& trace,
                            const std::vector<ThreadId>& subjects);

}  // namespace sandglass
