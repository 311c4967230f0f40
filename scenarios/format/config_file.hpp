#pragma once

#include <filesystem>

#include "scenarios/format/config_rules.hpp"

namespace sandglass {

struct UserConfig : ConfigReading {
  const ProviderInfo* provider = nullptr;
};

/// Reads deer-flow's whole `config.yaml`, or a file of RAGFlow provider settings.
/// `wanted` is the provider that the user has named, if any. Throws InputError.
UserConfig read_config_file(const std::filesystem::path& path, const ProviderInfo* wanted);

}  // namespace sandglass
