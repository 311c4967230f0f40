#pragma once

#include <span>

#include "model/results/finding.hpp"

namespace sandglass {

/// One mistake, and the findings that are its routes. It points into the list that it was made from.
struct Cause {
  std::string id;
  std::string status;  ///< as a finding's: the first of `statuses()` that some route has
  std::string_view severity;
  int64_t count = 0;  ///< the sum of its routes' runs
  /// The one to read comes first: it has the cause's status, the gravest harm and the least needs.
  std::vector<const Finding*> routes;

  std::string title{};  ///< no other cause of the list has it

  const Finding& lead() const { return *routes.front(); }
  const Finding& least_needy() const;
};

/// In the order in which they are listed.
std::span<const std::string_view> statuses();
std::string status_of(const Finding& finding);
/// Whether the finding is one that fails a gate.
bool is_new(const Finding& finding);

/// New ones first; then by harm, and by how little they need.
std::vector<Cause> causes_in(const std::vector<Finding>& findings);

}  // namespace sandglass
