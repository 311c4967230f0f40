#pragma once

#include <functional>
#include <string>

namespace sandglass {

/// The rest of a longer line is skipped.
inline constexpr size_t longest_log_line = 16384;

/// Streams a log's lines, in constant memory. `file` is "-" for standard input. It may be gzipped, and in
/// any Unicode encoding. Throws InputError if it cannot be read; or, with `advice`, if it is not text.
void read_lines(const std::string& file, std::string_view advice,
                const std::function<void(std::string_view)>& on_line);

}  // namespace sandglass
