#pragma once

#include <vector>

#include "model/results/stats.hpp"
#include "model/scenario/config.hpp"

namespace sandglass {

/// A change to a deployment, and what a search found it to do.
struct Advice {
  std::string text;
  Config settings;
  int gateways;  ///< zero: as many as there are
  std::string fix;
  std::vector<std::string> removes;           ///< the ids of causes
  std::map<std::string, std::string> brings;  ///< the titles of causes, by id
  Measures before;
  Measures after;
  std::string caller{};
};

}  // namespace sandglass
