#pragma once

#include "campaign/search/check_session.hpp"

namespace sandglass {

/// Searches gateways of both trees side by side, in as many runs as `result` has. Adds what shows there and
/// on neither tree alone.
void add_rolling_deploy(WorkerPool& workers, const Campaign& paired, const SessionOptions& options,
                        Result& result);

}  // namespace sandglass
