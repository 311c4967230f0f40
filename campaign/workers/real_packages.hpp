#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sandglass {

/// The package that a breakdown asks for: its stand-in refused something, and the real one is installed.
inline std::optional<std::string> real_package_wanted_by(std::string_view error) {
  constexpr std::string_view mark = "it needs the real package ";
  const size_t start = error.find(mark);
  if (start == std::string_view::npos) return std::nullopt;
  error.remove_prefix(start + mark.size());
  return std::string{error.substr(0, error.find_first_of(" \n,"))};
}

}  // namespace sandglass
