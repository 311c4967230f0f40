#pragma once

#include <filesystem>
#include <string>

namespace sandglass {

inline constexpr size_t largest_input = size_t{64} << 20;

/// The file as UTF-8, without a byte-order mark. UTF-16 and UTF-32 are converted. Throws InputError.
std::string read_text_file(const std::filesystem::path& path);

/// Where a symbolic link leads, even if nothing is there yet. Throws InputError.
std::filesystem::path behind_links(const std::filesystem::path& path);

/// Replaces the file in one step, so that a failure leaves the old one whole. A symbolic link is written
/// through, and the file keeps its mode. Throws InputError.
void write_text_file(const std::filesystem::path& path, std::string_view text);

}  // namespace sandglass
