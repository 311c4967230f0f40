#pragma once

#include <filesystem>

#include "model/provider.hpp"

namespace sandglass {

/// A worker's whole life: answers the jobs that come over `socket` until it closes.
/// `checkout` is where a guest's source lines are read.
void serve_jobs(int socket, ProviderFactory& factory, const std::filesystem::path& checkout);

}  // namespace sandglass
