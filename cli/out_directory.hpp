#pragma once

#include <filesystem>

#include "cli/options.hpp"
#include "model/results/result.hpp"

namespace sandglass {

/// `--out`, which one command has to itself for as long as this lives.
class OutDirectory {
 public:
  /// Throws InputError if it cannot be written, or another search has it. An empty `--out` is none.
  explicit OutDirectory(const Options& options);
  OutDirectory(const OutDirectory&) = delete;
  OutDirectory& operator=(const OutDirectory&) = delete;
  ~OutDirectory();

  /// Call it once `result` has been written. It removes only what the earlier result lists, or what has a
  /// name of ours, and never a file that this command was given.
  void remove_earlier_files(const Result& result) const;

 private:
  void remove_unless_given(const std::filesystem::path& file) const;

  const Options& options_;
  std::filesystem::path path_;
  std::vector<std::string> earlier_findings_;
  int descriptor_ = -1;
};

}  // namespace sandglass
