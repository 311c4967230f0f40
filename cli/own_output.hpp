#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

// How sandglass knows a file that it wrote from one that is the user's.
namespace sandglass {

enum class Output : uint8_t {
  Result,
  Report,  ///< in any format but JSON
  Progress,
  Run,  ///< a counterexample, or the run that broke down
  // People go on to edit these three, so each has a seal.
  Scenario,
  Test,
  Issue,
};

/// Such as "a result".
std::string_view in_words(Output kind);

/// To be put where the text has room for a remark. `sealed` then fills it with a digest of the whole.
std::string blank_seal(Output kind);
std::string sealed(Output kind, std::string text);

/// Whether any release wrote it as that kind; and, if the kind has a seal, nobody has changed it since.
bool is_own_output(const std::filesystem::path& file, Output kind);

}  // namespace sandglass
