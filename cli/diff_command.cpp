#include <fmt/core.h>

#include <filesystem>

#include "campaign/gate/entries.hpp"
#include "campaign/gate/gate.hpp"
#include "campaign/gate/git.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"
#include "cli/sides.hpp"

namespace sandglass {
namespace {

bool is_file(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error);
}

bool is_revision(const Options& options) {
  std::error_code error;
  return !is_file(options.base) && !std::filesystem::is_directory(options.base, error);
}

Sides sides_of(const Options& options) {
  if (is_file(options.base) || is_file(options.head)) {
    if (!is_file(options.base) || !is_file(options.head))
      throw InputError("--base and --head must be two config files, or two trees");
    if (!options.config.empty() || options.rolling)
      throw InputError("--base and --head are configs, so leave --config and --rolling out");
    Sides sides{options, options};
    sides.base.config = options.base;
    sides.head.config = options.head;
    sides.base.base = sides.head.base = "";
    return sides;
  }
  if (!options.checkout.empty())
    throw InputError("--checkout is for comparing two configs; --head names the tree");
  const auto tree = is_revision(options) ? tree_at(options.head, options.base) : options.base;
  if (!tree) {
    throw InputError(
        fmt::format("{}: there is no such directory, nor such a revision in the repository of {}",
                    options.base, options.head));
  }
  return sides_of_trees(options, *tree, options.head);
}

std::string describe_all(const std::vector<Campaign>& searched, const Options& options) {
  std::string trees = fmt::format("from {} to {}", options.base, options.head);
  if (searched.empty()) return trees;
  std::string others;
  for (const Campaign& campaign : std::span{searched}.first(searched.size() - 1))
    others += fmt::format("{} on {}, ", campaign.base.provider->name, info(campaign.base.backend).name);
  return others + describe(searched.back(), trees);
}

}  // namespace

ExitCode diff_command(const Options& options) {
  constexpr uint64_t default_runs = 1000;
  const Stopwatch stopwatch;
  Baseline baseline = baseline_from(options);
  const Sides sides = sides_of(options);
  const ComparisonOptions how = comparison_options(options, budget_from(options, default_runs));
  const OutDirectory out{options};
  if (!baseline.entries.empty()) {
    const Campaign first = generated_campaign(sides.head, runs_python(sides.head), baseline);
    WorkerPool workers = workers_for(sides.head, {first});
    renew_old_entries(workers, first, baseline);
  }

  Comparison comparison = compare(sides, baseline, how);
  if (is_revision(options)) check_nothing_ran_outside(comparison, sides, options.base);
  Result& result = comparison.result;
  result.subject = describe_all(comparison.searched, options);
  const Scenario like = comparison.searched.empty() ? Scenario{} : comparison.searched.front().base;
  tell_ids_apart(result.findings);
  apply_baseline(baseline,
                 {comparison.searched.empty() ? nullptr : &like, options.invariants,
                  options.update_baseline ? options.baseline : "", options.reason},
                 result);
  return publish(sides.head, out, like, std::move(result), stopwatch, &sides.base);
}

}  // namespace sandglass
