#include <fmt/core.h>

#include "campaign/gate/comparison.hpp"
#include "campaign/gate/git.hpp"
#include "campaign/gate/second_look.hpp"
#include "campaign/workers/interruption.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"

namespace sandglass {
namespace {

bool is_file(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error);
}

/// An adapter that lies in the head is a part of it, so the base runs its own, if it has one.
std::string adapter_of_base(const Options& head, const std::filesystem::path& base) {
  std::error_code error;
  const auto inside = std::filesystem::relative(head.adapter, head.checkout, error);
  const bool is_inside = !head.adapter.empty() && !inside.empty() && *inside.begin() != "..";
  return is_inside && is_file(base / inside) ? (base / inside).string() : head.adapter;
}

/// The flags as they stand for each side, base first: each has its own `checkout` and `config`, and `base` is
/// the other's tree.
std::pair<Options, Options> sides_of(const Options& options) {
  std::pair sides{options, options};
  auto& [base, head] = sides;
  if (is_file(options.base) || is_file(options.head)) {
    if (!is_file(options.base) || !is_file(options.head))
      throw InputError("--base and --head must be two config files, or two trees");
    if (!options.config.empty() || options.rolling)
      throw InputError("--base and --head are configs, so leave --config and --rolling out");
    base.config = options.base;
    head.config = options.head;
    base.base = head.base = "";
    return sides;
  }
  if (!options.checkout.empty())
    throw InputError("--checkout is for comparing two configs; --head names the tree");
  base.checkout = options.base;
  head.checkout = options.head;
  std::error_code error;
  if (!std::filesystem::is_directory(options.base, error)) {
    const auto tree = tree_at(options.head, options.base);
    if (!tree) {
      throw InputError(
          fmt::format("{}: there is no such directory, nor such a revision in the repository of {}",
                      options.base, options.head));
    }
    base.checkout = *tree;
  }
  base.adapter = adapter_of_base(head, base.checkout);
  base.base = head.checkout;
  head.base = base.checkout;
  return sides;
}

}  // namespace

ExitCode diff_command(const Options& options) {
  constexpr uint64_t default_runs = 1000;
  const Stopwatch stopwatch;
  Baseline baseline = baseline_from(options);
  auto [before, after] = sides_of(options);
  const Campaign old_campaign = generated_campaign(before, runs_python(before), baseline);
  const Campaign campaign = generated_campaign(after, runs_python(after), baseline);
  if (old_campaign.base.provider != campaign.base.provider ||
      old_campaign.base.backend != campaign.base.backend)
    throw InputError("the two configs are for different providers or backends, which have no runs in common");
  if (options.rolling && (options.gateways == 1 || !campaign.base.provider->has(Trait::SharesLeases)))
    throw InputError("--rolling needs two gateways or more, and a provider whose gateways share a store");
  const Budget budget = budget_from(options, default_runs);
  WorkerPool head_workers = workers_for(after, {campaign});
  // A tree out of git has no environment of its own.
  if (before.checkout != options.base && before.python.empty()) before.python = head_workers.python();
  WorkerPool base_workers = workers_for(before, {old_campaign});
  const OutDirectory out{options};

  renew_old_entries(head_workers, campaign, baseline);
  CheckSession base_session{base_workers, session_options(options)};
  CheckSession head_session{head_workers, session_options(options)};
  const Side base{base_session, old_campaign};
  const Side head{head_session, campaign};
  const bool aims = options.strategy.empty() && campaign.base.provider->application->caller_policies.empty();
  // Scouting still tries the native provider's races on the base, so their fixes are seen.
  const bool may_spare_base = options.runs == 0 && options.time.empty() &&
                              before.checkout != after.checkout && has_native_twin(campaign.base);
  Result result = compare_sides(base, head, baseline,
                                {budget,
                                 {options.max_failed_rise, options.max_acquire_rise},
                                 aims,
                                 options.update_baseline,
                                 may_spare_base});
  if (options.rolling && result.error.empty() && !interrupted()) {
    CheckSession both{head_workers, session_options(options)};
    both.knows_coverage = false;
    add_rolling_deploy(base, head, both, result);
  }
  result.subject = describe(campaign, fmt::format("from {} to {}", options.base, options.head));
  hold_against(baseline, after, head_workers, campaign, result);
  return publish(after, out, campaign.base, std::move(result), stopwatch, &before);
}

}  // namespace sandglass
