#pragma once

#include "campaign/gate/paired_search.hpp"

namespace sandglass {

struct Comparison {
  Result result;
  std::vector<Campaign> searched;  ///< of the subjects that the change touches
  LoadedCode loaded;
  std::set<Site> charged;  ///< to the new findings
};

/// Searches each subject that the change touches, on both sides. Throws InputError if they cannot be kept
/// apart.
Comparison compare_sides(const std::vector<Subject>& subjects, const Changes& changes, Baseline& baseline,
                         const ComparisonOptions& options);

}  // namespace sandglass
