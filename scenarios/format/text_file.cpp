#include "scenarios/format/text_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <tuple>

#include "model/basics/errors.hpp"
#include "scenarios/format/text_decoder.hpp"

namespace sandglass {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail(const std::filesystem::path& path, std::string_view cause) {
  throw InputError(fmt::format("{}: {}", path.string(), cause));
}

/// With `replaced`, the file gets that one's owner and mode before it gets any text.
bool write_all(const std::filesystem::path& path, std::string_view text, const struct stat* replaced) {
  const File file{std::fopen(path.c_str(), "wb")};
  if (file && replaced != nullptr) {
    // Only root may give a file away, and some file systems have no modes.
    if (fchown(fileno(file.get()), replaced->st_uid, replaced->st_gid) != 0)
      std::ignore = fchown(fileno(file.get()), geteuid(), replaced->st_gid);
    fchmod(fileno(file.get()), replaced->st_mode & ALLPERMS);
  }
  return file && std::fwrite(text.data(), 1, text.size(), file.get()) == text.size() &&
         std::fflush(file.get()) == 0;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path) {
  const File file{std::fopen(path.c_str(), "rb")};
  if (!file) fail(path, fmt::format("cannot read it: {}", std::strerror(errno)));
  std::string text;
  std::array<char, 16384> block{};
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    text.append(block.data(), size);
    if (text.size() > largest_input)
      fail(path, fmt::format("it is larger than {} MiB", largest_input >> 20U));
  }
  if (std::ferror(file.get()) != 0) fail(path, fmt::format("cannot read it: {}", std::strerror(errno)));
  TextDecoder decoder;
  text = std::string{decoder.decode(text)};
  if (decoder.damaged()) fail(path, "it begins as UTF-16 or UTF-32, but is not valid as such");
  if (text.find('\0') != std::string::npos) fail(path, "it is not text; save it as UTF-8");
  return text;
}

std::filesystem::path behind_links(const std::filesystem::path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  std::filesystem::path target = path;
  for (int links = 0; std::filesystem::is_symlink(target, error); ++links) {
    if (links == most_links) fail(path, std::strerror(ELOOP));
    target = target.parent_path() / std::filesystem::read_symlink(target, error);
  }
  return target;
}

void write_text_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code error;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  const std::filesystem::path target = behind_links(path);
  struct stat old {};
  const bool is_there = stat(path.c_str(), &old) == 0;
  // A device, a pipe or a file with no name, as /dev/stdout may be, must be written to and not replaced.
  const bool in_place = is_there && (!S_ISREG(old.st_mode) || old.st_nlink == 0);
  const std::filesystem::path draft =
      in_place ? path.string() : fmt::format("{}.{}.part", target.string(), getpid());
  if (write_all(draft, text, is_there && !in_place ? &old : nullptr) &&
      (in_place || std::rename(draft.c_str(), target.c_str()) == 0))
    return;
  const std::string cause = std::strerror(errno);
  if (!in_place) std::filesystem::remove(draft, error);
  fail(path, fmt::format("cannot write it: {}", cause));
}

}  // namespace sandglass
