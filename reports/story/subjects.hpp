#pragma once

#include "model/ledger.hpp"

namespace sandglass {

/// For each event, the thread whose sandbox, lease or caller it is about, if any.
std::vector<ThreadId> subjects_of(const Ledger& ledger);

}  // namespace sandglass
