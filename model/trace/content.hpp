#pragma once

#include <cstdint>
#include <vector>

#include "model/basics/hash.hpp"

namespace sandglass {

/// `count` copies of one byte.
struct ByteRun {
  uint8_t byte = 0;
  int64_t count = 0;
};

/// The bytes of a file as runs, so that a large one costs the fakes no memory.
class Content {
 public:
  static constexpr int64_t chunk_size = int64_t{1} << 20;

  /// Chunk `index` of the fake sandbox's file of `size` bytes; empty past the end.
  /// Neighbours differ, so a chunk that is lost, repeated or moved changes the content.
  static constexpr ByteRun chunk(int64_t size, int64_t index) {
    const int64_t left = size - index * chunk_size;
    const int64_t count = left < chunk_size ? left : chunk_size;
    return {static_cast<uint8_t>('a' + index % 7), count < 0 ? 0 : count};
  }

  static Content file(int64_t size) {
    Content content;
    for (int64_t index = 0; index * chunk_size < size; ++index) content.append(chunk(size, index));
    return content;
  }

  void append(ByteRun run) {
    if (run.count == 0) return;
    size_ += run.count;
    if (runs_.empty() || runs_.back().byte != run.byte) runs_.push_back({run.byte, 0});
    runs_.back().count += run.count;
  }

  int64_t size() const { return size_; }

  uint64_t digest() const {
    uint64_t state = 0;
    for (const ByteRun& run : runs_) state = mix(mix(state, run.byte), static_cast<uint64_t>(run.count));
    return state;
  }

 private:
  std::vector<ByteRun> runs_;
  int64_t size_ = 0;
};

}  // namespace sandglass
