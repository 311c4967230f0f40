#pragma once

#include "cli/options.hpp"
#include "cli/own_output.hpp"

// An output never replaces one of the command's inputs, or a file that is not sandglass's own output of that
// kind, unless `--force` is given. The checks come before any search, and throw InputError.
namespace sandglass {

/// Whether the command reads that file, by whatever path or link.
bool is_input(const Options& options, const std::filesystem::path& file);

/// Whether the file is sandglass's own output of that kind, and not an input.
bool is_disposable(const Options& options, const std::filesystem::path& file, Output kind);

void check_may_replace(const Options& options, const std::filesystem::path& file, Output kind);

/// For `--output` and `--update-baseline`. `OutDirectory` checks what goes under `--out`.
void check_named_outputs(const Options& options);

}  // namespace sandglass
