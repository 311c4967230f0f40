#pragma once

#include <filesystem>

#include "campaign/search/checkpoint.hpp"
#include "campaign/workers/progress.hpp"

namespace sandglass {

/// Where counterexamples are kept as they are found, until the result has been written.
inline std::filesystem::path found_so_far(const std::filesystem::path& out) {
  return out / "sandglass-found-so-far";
}

/// `STEM.json`; or from the second on, for when that is taken, such as `STEM-2.json`.
inline std::filesystem::path numbered_file(const std::filesystem::path& out, const std::string& stem,
                                           int number) {
  return out / (stem + (number == 1 ? "" : "-" + std::to_string(number)) + ".json");
}

/// Keeps on disk, while a search goes on, how far it has got and a run for each site that it has found.
class ProgressFile {
 public:
  ProgressFile(const std::filesystem::path& out, Checkpoint checkpoint, std::filesystem::path checkout)
      : out_(out),
        file_(out / "progress.json"),
        checkpoint_(std::move(checkpoint)),
        checkout_(std::move(checkout)) {}

  /// Throws InputError if the file is of another search.
  SearchResult read();
  void follow(const SearchResult& total, const SearchResult& added);
  void write(const SearchResult& total);
  /// What `write` would put in the file.
  std::string text_of(const SearchResult& total);

 private:
  std::filesystem::path out_;
  std::filesystem::path file_;
  Checkpoint checkpoint_;
  std::filesystem::path checkout_;
  std::set<Site> written_;
  Stopwatch stopwatch_;
};

}  // namespace sandglass
