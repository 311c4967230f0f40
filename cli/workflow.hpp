#pragma once

#include <filesystem>

#include "cli/options.hpp"

namespace sandglass {

/// The GitHub workflow for `project`, in the repository whose top is `top`. It installs the packages that the
/// project's files name. Both paths are absolute, and those of `options` are from `project`.
std::string format_workflow(const Options& options, const std::filesystem::path& project,
                            const std::filesystem::path& top);

}  // namespace sandglass
