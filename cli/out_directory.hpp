#pragma once

#include <filesystem>

#include "cli/options.hpp"
#include "model/results/result.hpp"

namespace sandglass {

/// `--out`, which one command has to itself for as long as this lives.
class OutDirectory {
 public:
  /// Throws InputError if it cannot be written, another search has it, or a file of the user's is in the way.
  /// An empty `--out` is none.
  explicit OutDirectory(const Options& options);
  OutDirectory(const OutDirectory&) = delete;
  OutDirectory& operator=(const OutDirectory&) = delete;
  ~OutDirectory();

  /// Writes its counterexample, and returns the file. No id is known before the search, so if `ID.json` is
  /// the user's, that is kept and this is `ID-2.json`.
  std::filesystem::path save(const Finding& finding) const;

  /// Call it once `result` has been written. It removes only sandglass's own files, and never an input.
  void remove_earlier_files(const Result& result) const;

 private:
  void check_what_is_there() const;
  void remove_earlier_breakdowns() const;

  const Options& options_;
  std::filesystem::path path_;
  std::vector<std::filesystem::path> earlier_counterexamples_;  ///< those that are still as they were written
  int descriptor_ = -1;
};

}  // namespace sandglass
