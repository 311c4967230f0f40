#pragma once

#include <filesystem>

#include "model/provider.hpp"
#include "model/results/result.hpp"

namespace sandglass {

struct CoveredTree {
  std::filesystem::path checkout;
  LineCoverage lines;
};

/// Of the functions that the head has loaded, those whose lines of code the base does not have under that
/// name.
std::vector<ChangedFunction> changed_functions(const CoveredTree& base, const CoveredTree& head);

/// Without its class.
inline std::string own_name(const ChangedFunction& changed) {
  return changed.function.substr(changed.function.rfind('.') + 1);
}

}  // namespace sandglass
