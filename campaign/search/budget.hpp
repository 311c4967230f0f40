#pragma once

#include <algorithm>
#include <cstdint>

namespace sandglass {

/// A search ends at whichever comes first.
struct Budget {
  uint64_t runs = UINT64_MAX;
  double seconds = 1e18;

  bool is_timed() const { return runs == UINT64_MAX; }
};

inline constexpr uint64_t most_shards = 100'000;

/// The series of a campaign are dealt out to its shards in turn.
struct Shard {
  uint64_t number = 1;
  uint64_t of = 1;

  /// The campaign's number for this shard's run `index`.
  uint64_t run_at(uint64_t index, uint64_t series) const {
    return (index / series * of + number - 1) * series + index % series;
  }

  /// How many of the campaign's first `runs` are this shard's.
  uint64_t share_of(uint64_t runs, uint64_t series) const {
    const uint64_t last_round = runs % (series * of);
    const uint64_t before_ours = std::min(last_round, (number - 1) * series);
    return runs / (series * of) * series + std::min(series, last_round - before_ours);
  }
};

}  // namespace sandglass
