#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/catalog/application.hpp"

namespace sandglass {

/// A checkout, and an interpreter that can run its providers.
struct PythonHost {
  std::filesystem::path checkout{};
  std::filesystem::path import_root{};
  std::filesystem::path python{};
  std::filesystem::path adapter{};  ///< empty for a provider that sandglass knows

  uint64_t fingerprint = 0;               ///< of the providers' source
  std::filesystem::path base_checkout{};  ///< the other tree of a diff or a rolling deploy
  std::filesystem::path base_import_root{};

  /// Replaces this process with a worker on `socket`. Returns only if that fails.
  void exec_worker(int socket) const;
  /// Replaces this process with the guest's `sandglass_live`, which plays or exports the plan.
  [[noreturn]] void exec_live(std::string_view plan) const;
};

/// With `python` empty, tries the checkout's virtual environment and then the path. Throws InputError,
/// saying what would work, if the checkout lacks a provider or no interpreter will do.
PythonHost find_python_host(const std::filesystem::path& checkout, const std::string& python,
                            const std::vector<const ProviderInfo*>& wanted);

/// The adapter imports from `checkout`, or if that is empty from its own directory. Throws InputError.
PythonHost find_adapter_host(const std::filesystem::path& adapter, const std::filesystem::path& checkout,
                             const std::string& python);

}  // namespace sandglass
