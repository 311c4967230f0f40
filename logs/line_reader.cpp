#include "logs/line_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "logs/json_records.hpp"
#include "model/basics/errors.hpp"
#include "scenarios/format/text_decoder.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {
namespace {

constexpr unsigned block_size = 1U << 18U;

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

void read_lines(const std::string& file, std::string_view advice,
                const std::function<void(std::string_view)>& on_line) {
  // zlib passes a file that is not compressed through as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> source{
      file == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(file.c_str(), "rb"), gzclose};
  if (!source) throw InputError(fmt::format("{}: cannot read it: {}", file, std::strerror(errno)));
  std::string block(block_size, '\0');
  std::string unfinished;
  TextDecoder decoder;
  int size = 0;
  bool is_document = false;
  for (bool first = true; (size = gzread(source.get(), block.data(), block_size)) > 0; first = false) {
    const std::string_view bytes = decoder.decode({block.data(), static_cast<size_t>(size)});
    if (first && !bytes.empty() && looks_binary(bytes))
      throw InputError(fmt::format("{}: it is not text. {}", file, advice));
    is_document = is_document || (first && begins_json_document(bytes));
    if (!is_document) {
      split(bytes, unfinished, on_line);
    } else if ((unfinished += bytes).size() > largest_input) {
      throw InputError(
          fmt::format("{}: a log that is one JSON document may have {} MiB; export a record on each line",
                      file, largest_input >> 20U));
    }
  }
  int code = Z_OK;
  gzerror(source.get(), &code);
  if (code != Z_OK) {
    throw InputError(
        fmt::format("{}: cannot read it: {}", file,
                    code == Z_ERRNO ? std::strerror(errno) : "its gzip data is damaged or cut short"));
  }
  if (is_document) return read_json_document(unfinished, file, on_line);
  if (!unfinished.empty()) on_line(unfinished);
}

}  // namespace sandglass
