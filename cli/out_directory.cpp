#include "cli/out_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "campaign/search/progress_file.hpp"
#include "cli/user_files.hpp"
#include "reports/formats.hpp"
#include "scenarios/format/node.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {
namespace {

namespace fs = std::filesystem;

/// Equal to nothing if it is not plain JSON.
Json json_in(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) ? Json::parse(std::ifstream{file}, nullptr, false)
                                          : Json(Json::value_t::discarded);
}

/// The result has a copy of each, which shows whether the file has been edited since.
std::vector<fs::path> unedited_counterexamples_in(const fs::path& out) {
  std::vector<fs::path> files;
  if (!is_own_output(out / "result.json", Output::Result)) return files;
  try {
    const Json result = json_in(out / "result.json");
    for (const Json& finding : result.at("findings")) {
      const fs::path name = fs::path{finding.at("counterexample").get<std::string>()}.filename();
      if (name.string().starts_with(finding.at("id").get<std::string>()) &&
          json_in(out / name) == finding.at("scenario"))
        files.push_back(out / name);
    }
  } catch (const Json::exception&) {
    // A damaged result vouches for no more of them.
  }
  return files;
}

std::vector<fs::path> files_in(const fs::path& directory) {
  std::error_code error;
  return {fs::directory_iterator{directory, error}, fs::directory_iterator{}};
}

bool is_named_for_a_finding(const fs::path& file) {
  return file.extension() == ".json" &&
         file.stem().string().find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_named_for_a_run(const fs::path& file) {
  return file.extension() == ".json" && file.stem().string().find("-run-") != std::string::npos;
}

}  // namespace

OutDirectory::OutDirectory(const Options& options) : options_(options), path_(options.out) {
  if (path_.empty()) return;
  std::error_code error;
  fs::create_directories(path_, error);
  if (error || access(path_.c_str(), W_OK) != 0) {
    throw InputError(fmt::format("--out {}: cannot write there: {}", options.out,
                                 error ? error.message() : std::generic_category().message(errno)));
  }
  check_what_is_there();
  descriptor_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    throw InputError(
        fmt::format("--out {}: another search is writing there; give each its own", options.out));
  }
  earlier_counterexamples_ = unedited_counterexamples_in(path_);
  remove_earlier_breakdowns();
}

OutDirectory::~OutDirectory() {
  if (descriptor_ < 0) return;
  // Native workers have the descriptor too, and may end later.
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

void OutDirectory::check_what_is_there() const {
  for (const ReportFormat& format : report_formats()) {
    if (!format.file_name.empty())
      check_may_replace(options_, path_ / format.file_name,
                        format.name == "json" ? Output::Result : Output::Report);
  }
  const bool is_check = options_.command == "check";
  // `--resume` reads it first, and says more exactly what is wrong with it.
  if (is_check && !options_.resume) check_may_replace(options_, path_ / "progress.json", Output::Progress);
  // One that is being run again stays, and a new one gets another name.
  if (const fs::path file = path_ / "breakdown.json"; !is_input(options_, file))
    check_may_replace(options_, file, Output::Run);
  if (options_.command == "replay" || options_.command == "diff") return;
  const fs::path folder = found_so_far(path_);
  if (std::error_code error; fs::exists(folder, error) && !fs::is_directory(folder, error))
    throw InputError(
        fmt::format("{}: a search needs this name for a folder; move the file", folder.string()));
  for (const fs::path& file : files_in(folder)) {
    if (is_named_for_a_finding(file) || (is_check && is_named_for_a_run(file)))
      check_may_replace(options_, file, Output::Run);
  }
}

void OutDirectory::remove_earlier_breakdowns() const {
  std::error_code error;
  for (int number = 1;; ++number) {
    const fs::path file = numbered_file(path_, "breakdown", number);
    if (!fs::exists(file, error)) return;
    const bool is_forced = number == 1 && options_.force && !is_input(options_, file);
    if (is_forced || is_disposable(options_, file, Output::Run)) fs::remove(file, error);
  }
}

fs::path OutDirectory::save(const Finding& finding) const {
  std::error_code error;
  for (int number = 1;; ++number) {
    fs::path file = numbered_file(path_, finding.id, number);
    if (json_in(file) == Json::parse(finding.scenario)) return file;
    const bool is_taken = is_input(options_, file) || (fs::exists(fs::symlink_status(file, error)) &&
                                                       !contains(earlier_counterexamples_, file));
    if (is_taken && !options_.force) continue;
    write_text_file(file, finding.scenario);
    return file;
  }
}

void OutDirectory::remove_earlier_files(const Result& result) const {
  if (path_.empty()) return;
  std::error_code error;
  for (const fs::path& file : earlier_counterexamples_) {
    const bool is_stale = std::ranges::count(result.findings, file.string(), &Finding::counterexample) == 0;
    if (is_stale && !is_input(options_, file)) fs::remove(file, error);
  }
  if (const fs::path file = path_ / "progress.json";
      options_.command != "check" && is_disposable(options_, file, Output::Progress))
    fs::remove(file, error);
  const fs::path folder = found_so_far(path_);
  for (const fs::path& file : files_in(folder)) {
    // A search that was killed may have left half of NAME.json in NAME.json.PID.part.
    const bool is_half = file.extension() == ".part";
    const fs::path name = is_half ? file.stem().stem() : file;
    const bool may_go = is_half || (options_.force && !is_input(options_, file)) ||
                        is_disposable(options_, file, Output::Run);
    if ((is_named_for_a_finding(name) || is_named_for_a_run(name)) && may_go) fs::remove(file, error);
  }
  // It stays if anything is left in it, or it is a link.
  rmdir(folder.c_str());
}

}  // namespace sandglass
