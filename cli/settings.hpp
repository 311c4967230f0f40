#pragma once

#include <filesystem>
#include <functional>

#include "cli/options.hpp"

// A project's settings stand for flags, so that its commands need none.
namespace sandglass {

inline constexpr std::string_view settings_file_name = "sandglass.toml";

struct Setting {
  std::string flag;
  std::vector<std::string> values;  ///< a path is one from the present directory
  std::string place;                ///< such as "sandglass.toml:3: runs"
};

/// The file in `directory` that has settings: ours, or else a pyproject.toml with `[tool.sandglass]`. Empty
/// if there is none.
std::filesystem::path settings_file_in(const std::filesystem::path& directory);

/// The same for the present directory, or the nearest above it in the same repository.
std::filesystem::path nearest_settings_file();

/// Those that the command takes, and that no flag overrules. Throws InputError.
std::vector<Setting> settings_for(const Options& options, const std::filesystem::path& file,
                                  const std::function<bool(const std::string& flag)>& is_given);

/// A settings file with the flags of `options` that a project keeps.
std::string format_settings(const Options& options);

}  // namespace sandglass
