#pragma once

#include "model/oracle/decisions/decision.hpp"
#include "reports/story/tell.hpp"

namespace sandglass {

/// The event of a detailed run whose stack shows where `event` was decided. A hand-over has none of its own,
/// and borrows from its caller's nearest step.
EventId with_stack(const Ledger& ledger, EventId event);

/// What a reader needs to know of the decision behind a finding, from a detailed run.
Diagnosis diagnose(const Ledger& ledger, const Violation& violation, const Decision& decision,
                   const Finding& finding, const ReadSource& read_source);

}  // namespace sandglass
