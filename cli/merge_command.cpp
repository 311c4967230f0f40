#include <fmt/core.h>

#include <iostream>

#include "campaign/gate/entries.hpp"
#include "campaign/search/shards.hpp"
#include "cli/baseline_gate.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"

namespace sandglass {

ExitCode merge_command(const Options& given) {
  const Stopwatch stopwatch;
  const std::vector<ShardResult> shards = read_shards(given.arguments);
  const Checkpoint& first = shards.front().checkpoint;
  Options options = given;
  options.seed = first.campaign.seed;
  options.no_shrink |= shards.front().result.is_unshrunk;
  options.invariants = first.campaign.only_invariants;
  Baseline baseline = options.baseline.empty() ? known_in(shards) : baseline_from(options);
  WorkerPool workers = workers_for(options, {first.campaign});
  const bool has_the_code = workers.code_fingerprint() == first.code;
  if (!has_the_code && runs_python(options))
    throw InputError(fmt::format("{}: the shards ran other code", code_name(options)));
  for (const ShardResult& shard : shards) {
    if (runs_python(options)) check_files_are_unchanged(shard.checkpoint, workers.checkout(), shard.file);
  }
  const OutDirectory out{options};

  if (!has_the_code) {
    std::cerr << "sandglass: joining the shards' findings as they are; with --checkout they are shrunk as in "
                 "one search\n";
  }
  if (has_the_code) renew_old_entries(workers, first.campaign, baseline);
  CheckSession session{workers, session_options(options)};
  merge_shards(shards, baseline, session);
  Result& result = session.result;
  result.is_native = shards.front().result.is_native;
  hold_against(baseline, options, workers, first.campaign, result);
  return publish(options, out, first.campaign.base, std::move(result), stopwatch);
}

}  // namespace sandglass
