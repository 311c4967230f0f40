#pragma once

#include "campaign/search/check_session.hpp"
#include "model/results/advice.hpp"
#include "scenarios/format/deployment.hpp"

namespace sandglass {

/// Searches the deployment, and then each remedy that may remove one of its causes, with the same seed and
/// as many runs. `result` gets the deployment's own search.
std::vector<Advice> advise(WorkerPool& workers, const Campaign& deployment, uint64_t runs, Result& result);

}  // namespace sandglass
