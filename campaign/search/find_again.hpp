#pragma once

#include "campaign/workers/pool.hpp"
#include "scenarios/search/search.hpp"

namespace sandglass {

inline constexpr uint64_t runs_around_outdated = 400;

struct FoundAgain {
  Scenario scenario;
  Site site;
  bool is_exact;
};

/// The run of an outdated counterexample, or the first around it, that is most like the finding that it was
/// made for: with its id, or its kind, or its invariant. Each of those may be empty.
std::optional<FoundAgain> find_again(WorkerPool& workers, Campaign replay, const Site& wanted,
                                     const std::string& id);

/// If the campaign is of an outdated counterexample that shows only in a run nearby, it becomes that run.
/// Returns what to say of that, if anything. Its file is named after its finding, unless someone has renamed
/// it.
std::optional<std::string> renew_if_outdated(WorkerPool& workers, Campaign& replay,
                                             const std::filesystem::path& file);

}  // namespace sandglass
