#include "campaign/gate/git.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

/// What the program printed, or nothing if it failed.
std::optional<std::string> output_of(std::vector<std::string> words) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw RunFailure("cannot make a pipe");
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const bool started =
      posix_spawnp(&child, arguments.front(), &actions, nullptr, arguments.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t got = 0; (got = read(ends[0], buffer.data(), buffer.size())) > 0;)
    output.append(buffer.data(), static_cast<size_t>(got));
  close(ends[0]);
  int status = 0;
  if (!started || waitpid(child, &status, 0) != child || status != 0) return std::nullopt;
  return std::string{trim(output)};
}

std::optional<std::string> git(const std::filesystem::path& checkout, std::vector<std::string> words) {
  words.insert(words.begin(), {"git", "--no-optional-locks", "-C", checkout.string()});
  return output_of(std::move(words));
}

std::filesystem::path cache_directory() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return std::filesystem::path{cache} / "sandglass";
  const char* home = std::getenv("HOME");
  if (home == nullptr)
    throw InputError("a git revision is unpacked into the cache; set HOME or XDG_CACHE_HOME");
  return std::filesystem::path{home} / ".cache/sandglass";
}

}  // namespace

std::string commit_of(const std::filesystem::path& checkout) {
  const bool is_tracked = !git(checkout, {"ls-files", "--", "*.py"}).value_or("").empty();
  const bool is_clean = git(checkout, {"status", "--porcelain", "--", "*.py"}) == "";
  return is_tracked && is_clean ? git(checkout, {"rev-parse", "--verify", "HEAD"}).value_or("") : "";
}

std::string commit_that_wrote(const std::filesystem::path& file) {
  const std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  const std::string name = ":(literal)" + file.filename().string();
  if (git(folder, {"status", "--porcelain", "--", name}) != "") return "";
  return git(folder, {"rev-list", "--max-count=1", "HEAD", "--", name}).value_or("");
}

std::string path_in_repository(const std::filesystem::path& checkout) {
  return git(checkout, {"rev-parse", "--show-prefix"}).value_or("");
}

std::vector<std::filesystem::path> files_changed_since(const std::filesystem::path& checkout,
                                                       const std::string& revision) {
  const std::filesystem::path top = git(checkout, {"rev-parse", "--show-toplevel"}).value_or("");
  std::istringstream names{
      git(checkout, {"diff", "--name-only", "--no-relative", "-z", "--end-of-options", revision})
          .value_or("")};
  std::vector<std::filesystem::path> files;
  for (std::string name; std::getline(names, name, '\0');) files.push_back(top / name);
  return files;
}

std::optional<std::filesystem::path> tree_at(const std::filesystem::path& checkout,
                                             const std::string& revision) {
  namespace fs = std::filesystem;
  const auto object = [&](const std::string& name) {
    return git(checkout, {"rev-parse", "--verify", "--quiet", "--end-of-options", name});
  };
  const auto commit = object(revision + "^{commit}");
  const auto tree = commit ? object(*commit + ":./") : std::nullopt;
  if (!tree) return std::nullopt;
  fs::path place = cache_directory() / "trees" / *tree;
  std::error_code error;
  if (fs::is_directory(place, error)) return place;

  // It is unpacked beside its place and then renamed, so that no search sees half of it.
  const std::string partial = fmt::format("{}.{}", place.string(), getpid());
  const std::string archive = partial + ".tar";
  fs::create_directories(partial, error);
  if (git(checkout, {"archive", "--output", archive, *commit}) &&
      output_of({"tar", "-xf", archive, "-C", partial}))
    fs::rename(partial, place, error);
  fs::remove(archive, error);
  fs::remove_all(partial, error);
  if (!fs::is_directory(place, error))
    throw InputError(fmt::format("{}: cannot unpack this revision into {}", revision, place.string()));
  return place;
}

}  // namespace sandglass
