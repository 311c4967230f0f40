#pragma once

#include <set>

#include "model/ledger.hpp"

namespace sandglass {

/// For each event, the thread whose sandbox, lease or caller it is about, if any.
std::vector<ThreadId> subjects_of(const Ledger& ledger);

/// The Redis keys of a run that are no leases, such as counters. If no key is named after a sandbox, the
/// provider has its own naming, and all may be leases.
std::set<std::string_view> keys_besides_leases(const Ledger& ledger);

}  // namespace sandglass
