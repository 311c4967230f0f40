#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace sandglass {

/// The commit whose Python the checkout has. Empty if it is in no repository, or has changes to that Python.
std::string commit_of(const std::filesystem::path& checkout);

/// The checkout as it was at `revision`, in the user's cache. Nothing if its repository has no such revision.
std::optional<std::filesystem::path> tree_at(const std::filesystem::path& checkout,
                                             const std::string& revision);

}  // namespace sandglass
