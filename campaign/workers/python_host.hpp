#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "model/basics/names.hpp"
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
  std::filesystem::path base_adapter{};
  std::string changes =
      "[]";  ///< between the two trees, as `find_changes` gives them; the workers watch those

  /// Whether a worker of one can do the other's jobs.
  bool starts_like(const PythonHost& other) const {
    return std::tie(import_root, base_import_root) == std::tie(other.import_root, other.base_import_root);
  }
  /// As JSON. Throws RunFailure.
  std::string find_changes() const;
  /// The provider's folder or file, from the checkout.
  std::filesystem::path package_of(const ProviderInfo& provider) const;

  /// Those in the provider's package and the packages beside it, as JSON.
  std::string logging_calls(const ProviderInfo& provider) const;

  /// Replaces this process with a worker on `socket`. Returns only if that fails.
  void exec_worker(int socket) const;
  /// Replaces this process with the guest's `sandglass_live`, which plays or exports the plan.
  [[noreturn]] void exec_live(std::string_view plan) const;
};

/// The file's path from the directory, if it lies in there. Links are followed.
std::optional<std::filesystem::path> path_within(const std::filesystem::path& directory,
                                                 const std::filesystem::path& file);

/// Of a file's bytes.
uint64_t hash_of_file(const std::filesystem::path& file);
/// Empty if it cannot be read.
std::string bytes_of_file(const std::filesystem::path& file);

/// The providers that the checkout has.
Names providers_in(const std::filesystem::path& checkout);

/// That of the environment in which the wheel is installed; or else the path's.
std::string default_python();

/// With `python` empty, tries a wheel's environment, the checkout's virtual environment and then the path.
/// Throws InputError, saying what would work, if the checkout lacks a provider or no interpreter will do.
/// With `is_tested`, `python` is known to run another of its providers, and is taken as it is.
PythonHost find_python_host(const std::filesystem::path& checkout, const std::string& python,
                            const std::vector<const ProviderInfo*>& wanted, bool is_tested);

/// The adapter imports from `checkout`, or if that is empty from its own directory. Throws InputError.
PythonHost find_adapter_host(const std::filesystem::path& adapter, const std::filesystem::path& checkout,
                             const std::string& python);

/// What `adopt_adapter_outline` takes. Throws InputError if a declaration is wrong.
std::string outline_of_adapter(const std::filesystem::path& adapter, const std::filesystem::path& checkout,
                               const std::string& python);

}  // namespace sandglass
