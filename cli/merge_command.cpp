#include <fmt/core.h>

#include <iostream>

#include "cli/checkpoint.hpp"
#include "cli/inquiry.hpp"
#include "cli/publish.hpp"
#include "model/names.hpp"

namespace sandglass {
namespace {

struct Part {
  std::string file;
  Result result;
  Checkpoint checkpoint;
};

Part read_part(const std::string& file) {
  Result result = read_result(file);
  if (result.shard.empty())
    throw InputError(fmt::format("{}: it is not a shard's result; make it with --shard K/N", file));
  if (result.interrupted)
    throw InputError(fmt::format("{}: this shard was interrupted; finish it with --resume", file));
  Checkpoint checkpoint = parse_checkpoint(result.shard, file);
  return {file, std::move(result), std::move(checkpoint)};
}

/// One of each shard of one campaign, in order.
std::vector<Part> read_parts(const std::vector<std::string>& files) {
  std::map<uint64_t, Part> parts;
  for (const std::string& file : files) {
    Part part = read_part(file);
    const Part& first = parts.empty() ? part : parts.begin()->second;
    const std::string differs = first.checkpoint.runs != part.checkpoint.runs
                                    ? "the number of runs"
                                    : difference(first.checkpoint, part.checkpoint);
    if (!differs.empty())
      throw InputError(fmt::format("{} and {} are shards of different campaigns: they differ in {}",
                                   first.file, file, differs));
    const Shard shard = part.checkpoint.shard;
    const auto [earlier, is_new] = parts.emplace(shard.number, std::move(part));
    if (!is_new)
      throw InputError(fmt::format("shard {}/{} is repeated: {} and {}", shard.number, shard.of,
                                   earlier->second.file, file));
  }
  const uint64_t count = parts.begin()->second.checkpoint.shard.of;
  constexpr size_t most_named = 20;
  std::vector<std::string> missing;
  for (uint64_t number = 1; number <= count && missing.size() < most_named; ++number) {
    if (!parts.contains(number)) missing.push_back(fmt::format("{}/{}", number, count));
  }
  if (!missing.empty()) {
    throw InputError(fmt::format("{} missing: {}{}",
                                 count_of(static_cast<int64_t>(count - parts.size()), "shard"),
                                 join(missing, ", "), count - parts.size() > most_named ? " and more" : ""));
  }
  std::vector<Part> in_order;
  in_order.reserve(parts.size());
  for (auto& [number, part] : parts) in_order.push_back(std::move(part));
  return in_order;
}

/// What the shards' own baseline accepted.
Baseline known_in(const std::vector<Part>& parts) {
  Baseline baseline;
  for (const Part& part : parts) {
    for (const Finding& finding : part.result.findings) {
      if (finding.known)
        baseline.entries.push_back(
            {finding.id, finding.site, finding.faults, finding.summary, finding.reason, false, {}});
    }
  }
  return baseline;
}

}  // namespace

ExitCode merge_command(const Options& given) {
  const Stopwatch stopwatch;
  const std::vector<Part> parts = read_parts(given.arguments);
  const Checkpoint& first = parts.front().checkpoint;
  Options options = given;
  options.seed = first.campaign.seed;
  const Baseline baseline = options.baseline.empty() ? known_in(parts) : baseline_from(options);
  WorkerPool workers = workers_for(options, options.checkout, {first.campaign});
  const bool has_the_code = workers.code_fingerprint() == first.code;
  if (!has_the_code && runs_python(options))
    throw InputError(fmt::format("{}: the shards ran other code", code_name(options)));
  check_out_directory(options);

  Survey total;
  for (const Part& part : parts) total.add(part.checkpoint.survey);
  Inquiry inquiry{options, workers};
  Result& result = inquiry.result;
  result.subject = parts.front().result.subject;
  result.strategy = first.campaign.strategy;
  inquiry.knows_coverage = false;
  if (has_the_code) {
    // Which runs are shrunk depends on all of them, so only shrinking anew gives one search's findings.
    inquiry.replay_saved(baseline, first.campaign);
    inquiry.add(first.campaign, total);
    inquiry.conclude();
  } else {
    std::cerr << "sandglass: joining the shards' findings as they are; with --checkout they are shrunk as in "
                 "one search\n";
    result.stats = total.stats;
  }
  for (const Part& part : parts) {
    if (result.error.empty() && !part.result.error.empty())
      result.error = fmt::format("{}: {}", part.file, part.result.error);
    result.search_seconds += part.result.search_seconds;
    result.search_cpu_seconds += part.result.search_cpu_seconds;
    for (Finding finding : part.result.findings) {
      // A finding that no run of the search had comes from a baseline's counterexample.
      if (has_the_code && total.sightings.contains(finding.site)) continue;
      finding.counterexample.clear();
      merge_into(result.findings, std::move(finding));
    }
  }
  apply_baseline(options, baseline, options.baseline.empty() ? nullptr : &first.campaign.base, result);
  return publish(options, std::move(result), stopwatch);
}

}  // namespace sandglass
