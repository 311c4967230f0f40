#include "campaign/search/shards.hpp"

#include <fmt/core.h>

#include "campaign/gate/gate.hpp"
#include "reports/result_json.hpp"
#include "scenarios/format/node.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {
namespace {

ShardResult read_shard(const std::string& file) {
  Result result = read_result(file);
  if (result.shard.empty())
    throw InputError(fmt::format("{}: it is not a shard's result; make it with --shard K/N", file));
  if (result.interrupted)
    throw InputError(fmt::format("{}: this shard was interrupted; finish it with --resume", file));
  Checkpoint checkpoint = parse_checkpoint(result.shard, file);
  return {file, std::move(result), std::move(checkpoint)};
}

}  // namespace

Result read_result(std::filesystem::path file) {
  std::error_code error;
  if (std::filesystem::is_directory(file, error)) file /= "result.json";
  const Node root = Node::parse_json(read_text_file(file), file);
  root.check_format("result");
  return result_from_json(root.json(), file);
}

std::vector<ShardResult> read_shards(const std::vector<std::string>& files) {
  std::map<uint64_t, ShardResult> shards;
  for (const std::string& file : files) {
    ShardResult part = read_shard(file);
    const ShardResult& first = shards.empty() ? part : shards.begin()->second;
    const std::string differs = first.checkpoint.runs != part.checkpoint.runs ? "the number of runs"
                                : first.checkpoint.is_outdated != part.checkpoint.is_outdated
                                    ? "the release that made them"
                                    : difference(first.checkpoint, part.checkpoint);
    if (!differs.empty())
      throw InputError(fmt::format("{} and {} are shards of different campaigns: they differ in {}",
                                   first.file, file, differs));
    const Shard shard = part.checkpoint.shard;
    const auto [earlier, is_new] = shards.emplace(shard.number, std::move(part));
    if (!is_new)
      throw InputError(fmt::format("shard {}/{} is repeated: {} and {}", shard.number, shard.of,
                                   earlier->second.file, file));
  }
  const uint64_t count = shards.begin()->second.checkpoint.shard.of;
  constexpr size_t most_named = 20;
  std::vector<std::string> missing;
  for (uint64_t number = 1; number <= count && missing.size() < most_named; ++number) {
    if (!shards.contains(number)) missing.push_back(fmt::format("{}/{}", number, count));
  }
  if (!missing.empty()) {
    throw InputError(fmt::format("{} missing: {}{}",
                                 count_of(static_cast<int64_t>(count - shards.size()), "shard"),
                                 join(missing, ", "), count - shards.size() > most_named ? " and more" : ""));
  }
  std::vector<ShardResult> in_order;
  in_order.reserve(shards.size());
  for (auto& [number, part] : shards) in_order.push_back(std::move(part));
  return in_order;
}

Baseline known_in(const std::vector<ShardResult>& shards) {
  Baseline baseline;
  for (const ShardResult& part : shards) {
    for (const Finding& finding : part.result.findings) {
      if (finding.known)
        baseline.entries.push_back({finding.id,
                                    finding.site,
                                    finding.faults,
                                    finding.summary,
                                    finding.reason,
                                    false,
                                    {},
                                    finding.site.decision.empty() ? "" : finding.cause,
                                    0,
                                    false,
                                    finding.diagnosis.decided_in});
    }
  }
  return baseline;
}

void merge_shards(const std::vector<ShardResult>& shards, Baseline& baseline, CheckSession& session) {
  const Checkpoint& first = shards.front().checkpoint;
  const bool has_the_code = session.workers().code_fingerprint() == first.code && !first.is_outdated;
  SearchResult total;
  for (const ShardResult& part : shards) total.add(part.checkpoint.searched);

  Result& result = session.result;
  result.subject = shards.front().result.subject;
  result.strategy = first.campaign.strategy;
  session.knows_coverage = false;
  notice_rises(first.campaign, total, baseline, result);
  if (has_the_code) {
    // Which runs are shrunk depends on all of them, so only shrinking anew gives one search's findings.
    session.replay_saved(baseline, first.campaign);
    session.add(first.campaign, total);
    session.conclude({.baseline = &baseline});
  } else {
    result.stats = total.stats;
    if (first.is_outdated)
      result.notes.emplace_back(
          "another release made these shards, so their findings are joined as they are");
    result.is_unshrunk = shards.front().result.is_unshrunk;
  }
  for (const ShardResult& part : shards) {
    if (result.error.empty() && !part.result.error.empty())
      result.error = fmt::format("{}: {}", part.file, part.result.error);
    result.search_seconds += part.result.search_seconds;
    result.search_cpu_seconds += part.result.search_cpu_seconds;
    for (Finding finding : part.result.findings) {
      // A finding that no run of the search had comes from a baseline's counterexample.
      if (has_the_code && total.violations.contains(finding.site)) continue;
      finding.counterexample.clear();
      merge_into(result.findings, std::move(finding));
    }
  }
}

}  // namespace sandglass
