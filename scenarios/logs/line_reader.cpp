#include "scenarios/logs/line_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "model/errors.hpp"
#include "scenarios/logs/log_line.hpp"

namespace sandglass {
namespace {

/// Even, so that a block never splits a UTF-16 unit.
constexpr unsigned block_size = 1U << 18U;

/// The lines that matter are ASCII but for names, so any other unit is written as its number.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const unsigned unit = static_cast<unsigned char>(bytes[big_endian ? 0 : 1]) * 256U +
                          static_cast<unsigned char>(bytes[big_endian ? 1 : 0]);
    if (unit < 0x80) {
      text += static_cast<char>(unit);
    } else if (unit != 0xfeff) {
      text += fmt::format("{:x}", unit);
    }
  }
  return text;
}

/// A log that was cut off or rotated can have a stretch of zeros, but not such bytes all over.
bool looks_binary(std::string_view start) {
  const auto odd = std::ranges::count_if(start, [](char byte) { return byte > 0 && byte < '\a'; });
  return odd * 100 > std::ssize(start) || start.find_first_not_of('\0') == std::string_view::npos;
}

void split(std::string_view text, std::string& unfinished,
           const std::function<void(std::string_view)>& on_line) {
  while (true) {
    const auto size = static_cast<size_t>(
        std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; }) -
        text.begin());
    unfinished += text.substr(0, std::min(size, longest_log_line - unfinished.size()));
    if (size == text.size()) return;
    on_line(unfinished);
    unfinished.clear();
    text.remove_prefix(size + (text.substr(size).starts_with("\r\n") ? 2 : 1));
  }
}

}  // namespace

void read_lines(const std::string& file, const std::function<void(std::string_view)>& on_line) {
  // zlib passes a file that is not compressed through as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> source{
      file == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(file.c_str(), "rb"), gzclose};
  if (!source) throw InputError(fmt::format("{}: cannot read it: {}", file, std::strerror(errno)));
  std::string block(block_size, '\0');
  std::string unfinished;
  std::optional<bool> big_endian;
  int size = 0;
  for (bool first = true; (size = gzread(source.get(), block.data(), block_size)) > 0; first = false) {
    std::string_view bytes{block.data(), static_cast<size_t>(size)};
    if (first) {
      if (bytes.size() >= 4 && bytes[0] != bytes[1] && bytes[1] == 0 && bytes[3] == 0) big_endian = false;
      if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) big_endian = bytes[0] == '\xFE';
      if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
    }
    const std::string converted = big_endian ? from_utf16(bytes, *big_endian) : std::string{};
    if (big_endian) bytes = converted;
    if (first && !bytes.empty() && looks_binary(bytes))
      throw InputError(fmt::format("{}: it is not text. {}", file, example_line));
    split(bytes, unfinished, on_line);
  }
  int code = Z_OK;
  gzerror(source.get(), &code);
  if (code != Z_OK) {
    throw InputError(
        fmt::format("{}: cannot read it: {}", file,
                    code == Z_ERRNO ? std::strerror(errno) : "its gzip data is damaged or cut short"));
  }
  if (!unfinished.empty()) on_line(unfinished);
}

}  // namespace sandglass
