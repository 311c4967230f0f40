#pragma once

#include <cstdint>
#include <initializer_list>

namespace sandglass {

/// A set of the values of an enum with at most 64 of them.
template <class Enum>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) insert(member);
  }

  constexpr void insert(Enum member) { bits_ |= bit(member); }
  constexpr void erase(Enum member) { bits_ &= ~bit(member); }
  constexpr bool contains(Enum member) const { return (bits_ & bit(member)) != 0; }
  constexpr bool includes(EnumSet other) const { return (other.bits_ & ~bits_) == 0; }
  constexpr EnumSet operator|(EnumSet other) const {
    other.bits_ |= bits_;
    return other;
  }
  constexpr bool empty() const { return bits_ == 0; }

 private:
  static constexpr uint64_t bit(Enum member) { return uint64_t{1} << static_cast<unsigned>(member); }

  uint64_t bits_ = 0;
};

}  // namespace sandglass
