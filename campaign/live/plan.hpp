#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/ledger.hpp"

namespace sandglass {

/// What a live replay is to do, from a run whose beats were recorded: the `steps` of its callers and faults,
/// and the `order` of those and of every call, up to `until`. The guest's `sandglass_live` plays it.
nlohmann::ordered_json plan_of(const Ledger& ledger, Time until, bool with_aftermath);

}  // namespace sandglass
