#pragma once

#include "campaign/search/budget.hpp"
#include "scenarios/search/search.hpp"

#include <filesystem>

namespace sandglass {

/// How far one shard of a campaign has got: all that is needed to go on with it, or to merge it.
struct Checkpoint {
  Campaign campaign;
  uint64_t code = 0;  ///< a fingerprint of the checkout's provider; zero for a native one
  Shard shard;
  uint64_t runs = 0;  ///< that all shards together were asked for
  SearchResult searched;
  /// A hash of each file that its runs have loaded. The path of one in the checkout is from there.
  std::map<std::string, uint64_t> files{};
  bool is_outdated = false;  ///< another release made those runs, and today's would draw others
};

std::string format_checkpoint(const Checkpoint& checkpoint);
/// Throws InputError.
Checkpoint parse_checkpoint(const std::string& text, const std::string& file);

/// The first thing that makes the two campaigns' runs differ, in words; empty if there is none.
std::string difference(const Checkpoint& one, const Checkpoint& other);

/// Throws InputError if a file that the runs loaded is no longer as it was. One outside the checkout may be
/// missing, as on another machine.
void check_files_are_unchanged(const Checkpoint& checkpoint, const std::filesystem::path& checkout,
                               const std::string& stored_in);

}  // namespace sandglass
