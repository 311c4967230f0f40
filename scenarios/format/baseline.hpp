#pragma once

#include <filesystem>
#include <optional>

#include "model/results/finding.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

/// The findings that a project has accepted, and the counterexamples that it replays first.
struct Baseline {
  struct Entry {
    std::string id;
    Site site;
    FaultNames faults;
    std::string summary;
    std::string reason;
    bool fixed = false;  ///< no longer accepted; its counterexample guards against its return
    std::optional<Scenario> scenario;

    /// Whether a search of the provider and backend of `like` could show it. No `invariants` means all.
    bool concerns(const Scenario& like, const std::vector<std::string>& invariants) const;
  };

  /// The entry with the finding's id, or else one at the same site that needs only some of its faults.
  /// So a race that is accepted because it needs a flush does not hide one that needs none.
  const Entry* accepting(const Finding& finding) const;

  std::vector<Entry> entries;
  /// The one whose findings it lists, since another would find others. Empty if there is no file yet.
  std::string strategy{};
  /// Its scope: the model that says which callers, faults and invariants it was made with.
  int model = latest_model;
};

/// A result file is a valid baseline too. Throws InputError.
Baseline read_baseline(const std::filesystem::path& path);
std::string format_baseline(const Baseline& baseline);

}  // namespace sandglass
