#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sandglass {

/// The commit whose Python the checkout has. Empty if it is in no repository, or has changes to that Python.
std::string commit_of(const std::filesystem::path& checkout);

/// The commit that gave the file its present text; or empty.
std::string commit_that_wrote(const std::filesystem::path& file);

/// The checkout's path from the top of its repository, ending in a slash; or empty.
std::string path_in_repository(const std::filesystem::path& checkout);

/// The files of the checkout's repository that are not as at `revision`, by their whole paths.
std::vector<std::filesystem::path> files_changed_since(const std::filesystem::path& checkout,
                                                       const std::string& revision);

/// The checkout as it was at `revision`, in the user's cache. Nothing if its repository has no such revision.
std::optional<std::filesystem::path> tree_at(const std::filesystem::path& checkout,
                                             const std::string& revision);

}  // namespace sandglass
