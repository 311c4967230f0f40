#pragma once

#include "campaign/workers/progress.hpp"
#include "cli/out_directory.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

/// Settles the verdict, writes the counterexamples and reports, and prints the result. `like` has the
/// provider and backend that ran. In a diff, `on_base` are the flags that replay a fixed finding.
ExitCode publish(const Options& options, const OutDirectory& directory, const Scenario& like, Result result,
                 const Stopwatch& since_start, const Options* on_base = nullptr);

/// For a shell, and without the flags that make it only a part of a search.
std::string command_as_typed(const Options& options);

/// To `--output`, or else to standard output.
void write_output(const Options& options, std::string_view text);

}  // namespace sandglass
