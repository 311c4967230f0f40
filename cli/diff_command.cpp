#include <fmt/core.h>

#include "campaign/comparison.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"

namespace sandglass {

ExitCode diff_command(const Options& options) {
  constexpr uint64_t default_runs = 1000;
  const Stopwatch stopwatch;
  const Baseline baseline = baseline_from(options);
  const Campaign campaign = generated_campaign(options, true, baseline);
  if (options.rolling && (options.gateways == 1 || !campaign.base.provider->has(Trait::SharesLeases)))
    throw InputError("--rolling needs two gateways or more, and a provider whose gateways share a store");
  const Budget budget = budget_from(options, default_runs);
  WorkerPool base_workers = workers_for(options, options.base, {campaign});
  WorkerPool head_workers = workers_for(options, options.head, {campaign});
  check_out_directory(options);

  CheckSession base{base_workers, session_options(options)};
  CheckSession head{head_workers, session_options(options)};
  Result result = compare_trees(base, head, campaign, baseline, budget);
  if (options.rolling && result.error.empty()) {
    Campaign mixed = campaign;
    mixed.rolling = true;
    WorkerPool mixed_workers = workers_for(options, options.head, {mixed});
    CheckSession both{mixed_workers, session_options(options)};
    add_rolling_deploy(base, head, both, mixed, result);
  }
  result.subject = describe(campaign, fmt::format("from {} to {}", options.base, options.head));
  apply_baseline(baseline, gate_options(options, &campaign.base), result);
  return publish(options, std::move(result), stopwatch);
}

}  // namespace sandglass
