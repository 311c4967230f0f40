#pragma once

#include <span>

#include "model/basics/embedded.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

/// The files of `library/`, by name without the extension.
std::span<const EmbeddedFile> library_files();

/// Reads a scenario file, or else the library's scenario of that name. Throws InputError.
/// `usual` is the provider of a file that names none, in place of the default.
Scenario load_scenario(const std::string& file_or_name, const ProviderInfo* usual = nullptr);

}  // namespace sandglass
