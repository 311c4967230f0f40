#include "cli/out_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "campaign/search/progress_file.hpp"
#include "campaign/search/shards.hpp"
#include "model/basics/names.hpp"

namespace sandglass {

OutDirectory::OutDirectory(const Options& options) : options_(options), path_(options.out) {
  if (path_.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error || access(path_.c_str(), W_OK) != 0) {
    throw InputError(fmt::format("--out {}: cannot write there: {}", options.out,
                                 error ? error.message() : std::generic_category().message(errno)));
  }
  descriptor_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    throw InputError(
        fmt::format("--out {}: another search is writing there; give each its own", options.out));
  }
  try {
    for (const Finding& finding : read_result(path_).findings) earlier_findings_.push_back(finding.id);
  } catch (const InputError&) {
    // With no result of ours, no counterexample there is known to be ours.
  }
  remove_unless_given(path_ / "breakdown.json");
}

OutDirectory::~OutDirectory() {
  if (descriptor_ < 0) return;
  // Native workers have the descriptor too, and may end later.
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

void OutDirectory::remove_earlier_files(const Result& result) const {
  if (path_.empty()) return;
  for (const std::string& id : earlier_findings_) {
    const bool is_plain = id.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (is_plain && std::ranges::count(result.findings, id, &Finding::id) == 0)
      remove_unless_given(path_ / (id + ".json"));
  }
  if (options_.command != "check") remove_unless_given(path_ / "progress.json");
  std::error_code ignored;
  std::filesystem::remove_all(found_so_far(path_), ignored);
}

void OutDirectory::remove_unless_given(const std::filesystem::path& file) const {
  std::error_code ignored;
  const auto is_it = [&](const std::string& given) {
    return std::filesystem::equivalent(file, given, ignored);
  };
  if (std::ranges::none_of(options_.arguments, is_it) && !is_it(options_.baseline))
    std::filesystem::remove(file, ignored);
}

}  // namespace sandglass
