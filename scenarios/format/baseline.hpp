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
    std::string cause{};           ///< if it is empty, the entry accepts its own id alone
    int64_t per_million_runs = 0;  ///< how often that search saw the cause; zero if it is not known
    bool is_outgrown = false;      ///< the present search has seen it far more often
    std::string decided_in{};      ///< as in a `Diagnosis`; empty for any function
    bool is_on_base = false;       ///< its counterexample does not tell the two sides of a comparison apart

    /// Whether a search of the provider and backend of `like` could show it. No `invariants` means all.
    bool concerns(const Scenario& like, const std::vector<std::string>& invariants) const;
  };

  /// An entry with the finding's cause, if that is listed with its harm and its deciding function. One that
  /// needs a fault, or a thread's delay, does not hide a route that needs less; and one that the base has
  /// does not hide what a change adds.
  const Entry* accepting(const Finding& finding) const;

  std::vector<Entry> entries;
  bool is_outdated = false;  ///< another release wrote it, whose search may have found less
  std::string commit{};      ///< of the checkout for which it was written, if git knew it
  std::string search{};      ///< a hash of the profile, settings and flags of the search that wrote it
};

/// A result file is a valid baseline too. Throws InputError.
Baseline read_baseline(const std::filesystem::path& path);
std::string format_baseline(const Baseline& baseline);

}  // namespace sandglass
