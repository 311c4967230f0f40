#pragma once

#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "model/result.hpp"
#include "scenarios/format/baseline.hpp"

namespace sandglass {

/// Fails early, before a long search, if nothing could be written under `--out`.
void check_out_directory(const Options& options);

/// Where counterexamples are kept as they are found, until the result has been written.
std::filesystem::path found_so_far(const Options& options);

/// Marks the findings that the baseline accepts, and lists its entries that did not occur.
/// With `--update-baseline`, first rewrites it to accept them all. `like` says which entries apply.
void apply_baseline(const Options& options, Baseline baseline, const Scenario* like, Result& result);

/// From a result file, or the directory that it was published to. Throws InputError.
Result read_result(std::filesystem::path file);

/// Settles the verdict, writes the files under `--out`, prints the result and gives the exit code.
ExitCode publish(const Options& options, Result result, const Stopwatch& since_start);

}  // namespace sandglass
