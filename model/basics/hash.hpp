#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sandglass {

/// Folds `value` into `state`. Ids, digests and choices rest on it, so it must never change.
constexpr uint64_t mix(uint64_t state, uint64_t value) {
  uint64_t bits = (state ^ value) + 0x9e3779b97f4a7c15U + (state << 7U);
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

constexpr uint64_t hash_text(std::string_view text) {
  uint64_t state = 0xcbf29ce484222325U;
  for (const char letter : text) state = (state ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
  return mix(state, text.size());
}

/// Maps well-mixed bits evenly onto `low..high`, the same on every standard library.
constexpr int64_t in_range(uint64_t bits, int64_t low, int64_t high) {
  const auto span = static_cast<uint64_t>(high - low) + 1;
  return low + static_cast<int64_t>((static_cast<__uint128_t>(bits) * span) >> 64U);
}

std::string to_hex(uint64_t value);
std::string sha1_hex(std::string_view data);
std::string sha256_hex(std::string_view data);

}  // namespace sandglass
