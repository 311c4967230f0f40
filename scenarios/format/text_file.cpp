#include "scenarios/format/text_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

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

bool write_all(const std::filesystem::path& path, std::string_view text) {
  const File file{std::fopen(path.c_str(), "wb")};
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

void write_text_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code error;
  // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
  const bool in_place = std::filesystem::is_other(std::filesystem::status(path, error));
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  const std::filesystem::path draft =
      in_place ? path.string() : fmt::format("{}.{}.part", path.string(), getpid());
  if (write_all(draft, text) && (in_place || std::rename(draft.c_str(), path.c_str()) == 0)) return;
  const std::string cause = std::strerror(errno);
  if (!in_place) std::filesystem::remove(draft, error);
  fail(path, fmt::format("cannot write it: {}", cause));
}

}  // namespace sandglass
