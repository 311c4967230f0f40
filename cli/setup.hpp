#pragma once

#include "campaign/gate/gate.hpp"
#include "campaign/search/check_session.hpp"
#include "cli/options.hpp"
#include "scenarios/format/baseline.hpp"

// From flags to what a command works with. Each function throws InputError.
namespace sandglass {

struct UserConfig;

/// Whether the flags name code to run, and not a native provider; and that code, for people.
bool runs_python(const Options& options);
std::string code_name(const Options& options);

/// For `check` and `diff`.
Campaign generated_campaign(const Options& options, bool has_guest, const Baseline& baseline,
                            const UserConfig* config = nullptr);
/// For `run` and `replay`: the scenario, with the flags applied over it.
Campaign scenario_campaign(const Options& options, const std::string& file_or_name);

Budget budget_from(const Options& options, uint64_t default_runs);

/// Native workers if there is no checkout and no adapter. They have `--base` as their second tree.
WorkerPool workers_for(const Options& options, const std::vector<Campaign>& campaigns);

std::optional<PythonHost> host_for(const Options& options, const std::vector<Campaign>& campaigns);
int jobs_from(const Options& options);

/// A file that lies in the other tree is a part of it, so this tree has its own copy; if it has, that is
/// returned.
std::string copy_in(const std::string& tree, const std::string& other_tree, const std::string& file);

SessionOptions session_options(const Options& options);

/// Empty without `--baseline`, or if the file is yet to be written.
Baseline baseline_from(const Options& options);

/// Such as "PROVIDER on docker, native, standard profile".
std::string describe(const Campaign& campaign, std::string_view code);

}  // namespace sandglass
