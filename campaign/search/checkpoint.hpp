#pragma once

#include "campaign/search/budget.hpp"
#include "scenarios/search/search.hpp"

namespace sandglass {

/// How far one shard of a campaign has got: all that is needed to go on with it, or to merge it.
struct Checkpoint {
  Campaign campaign;
  uint64_t code = 0;  ///< a fingerprint of the checkout's provider; zero for a native one
  Shard shard;
  uint64_t runs = 0;  ///< that all shards together were asked for
  SearchResult searched;
  bool is_outdated = false;  ///< another release made those runs, and today's would draw others
};

std::string format_checkpoint(const Checkpoint& checkpoint);
/// Throws InputError.
Checkpoint parse_checkpoint(const std::string& text, const std::string& file);

/// The first thing that makes the two campaigns' runs differ, in words; empty if there is none.
std::string difference(const Checkpoint& one, const Checkpoint& other);

}  // namespace sandglass
