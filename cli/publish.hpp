#pragma once

#include "campaign/progress.hpp"
#include "cli/options.hpp"
#include "model/results/result.hpp"

namespace sandglass {

/// Fails early, before a long search, if nothing could be written under `--out`.
void check_out_directory(const Options& options);

/// Settles the verdict, writes the files under `--out`, prints the result and gives the exit code.
ExitCode publish(const Options& options, Result result, const Stopwatch& since_start);

}  // namespace sandglass
