#pragma once

#include <span>
#include <string>

namespace sandglass::test {

struct Parser {
  std::string_view name;
  /// Reads the file as sandglass does, and uses what it has read. It may throw InputError, and nothing else.
  void (*read)(const std::string& file);
};

std::span<const Parser> parsers();

}  // namespace sandglass::test
