#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "fuzz/parsers.hpp"
#include "model/basics/names.hpp"

// The libFuzzer target. SANDGLASS_PARSER names the parser.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const name = std::getenv("SANDGLASS_PARSER");
  static const auto& parser =
      sandglass::find_named(sandglass::test::parsers(), "parser", name == nullptr ? "" : name);
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size)) std::abort();
  try {
    parser.read("/proc/self/fd/" + std::to_string(file));
  } catch (const sandglass::InputError&) {
    // A refusal is an answer too.
  }
  return 0;
}
