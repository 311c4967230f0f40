#pragma once

#include <string_view>

namespace sandglass {

/// A source file that the build has put into the binary.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

}  // namespace sandglass
