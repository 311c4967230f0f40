#pragma once

#include "campaign/search/check_session.hpp"
#include "campaign/search/checkpoint.hpp"

namespace sandglass {

/// From a result file, or the directory that it was published to. Throws InputError.
Result read_result(std::filesystem::path file);

struct ShardResult {
  std::string file;
  Result result;
  Checkpoint checkpoint;
};

/// One of each shard of one campaign, in order. Throws InputError.
std::vector<ShardResult> read_shards(const std::vector<std::string>& files);

/// What the shards' own baseline accepted.
Baseline known_in(const std::vector<ShardResult>& shards);

/// Leaves their joint result in the session. If its workers run the shards' code, the findings are those of
/// one search; otherwise they are the shards' own, joined.
void merge_shards(const std::vector<ShardResult>& shards, Baseline& baseline, CheckSession& session);

}  // namespace sandglass
