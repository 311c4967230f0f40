#pragma once

#include <bit>
#include <initializer_list>

#include "model/basics/hash.hpp"
#include "model/basics/time.hpp"

namespace sandglass {

/// A probability, as `in` out of `of`.
struct Chance {
  int64_t in;
  int64_t of;
};

/// Random numbers for making scenarios, the same with every compiler and standard library.
/// Draw at most once in an expression: C++ leaves the order of operands open.
class Rng {
 public:
  explicit Rng(uint64_t seed) : seed_(seed) {}

  uint64_t bits() { return mix(seed_, ++draws_); }
  /// A seed for a draw that leaves the later ones as they would have been.
  uint64_t peek() const { return ~Rng{*this}.bits(); }
  /// Below 2^53, so that any JSON reader keeps it exact.
  uint64_t choice_seed() { return bits() >> 11U; }
  int64_t between(int64_t low, int64_t high) { return in_range(bits(), low, high); }
  bool happens(Chance chance) { return between(1, chance.of) <= chance.in; }
  bool one_in(int64_t count) { return happens({1, count}); }
  size_t index(size_t size) { return static_cast<size_t>(between(0, static_cast<int64_t>(size) - 1)); }

  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return *(values.begin() + index(values.size()));
  }

  /// In whole milliseconds.
  Duration between(Duration low, Duration high) { return between(low / 1ms, high / 1ms) * 1ms; }

  /// Each doubling between the limits is about as likely as any other.
  Duration spread(Duration low, Duration high) {
    if (high <= low) return high;
    const auto doublings = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(high / low))) - 1;
    const Duration floor = low * (int64_t{1} << between(0, doublings));
    return between(floor, std::min(2 * floor, high));
  }

 private:
  uint64_t seed_;
  uint64_t draws_ = 0;
};

}  // namespace sandglass
