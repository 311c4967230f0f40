#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "model/basics/enum_set.hpp"
#include "model/basics/hash.hpp"
#include "model/basics/time.hpp"
#include "model/scenario/choice.hpp"

namespace sandglass {

/// The one source of chance in a run. A value depends only on its key and the `Choices`.
class ChoiceSource {
 public:
  using Prompt = std::function<std::optional<int64_t>(const ChoiceKey&)>;

  /// `made`, if given, collects every choice that is not the default one. `prompt` may make those that are
  /// not pinned.
  ChoiceSource(const Choices& choices, Pins* made, Prompt prompt = {})
      : choices_(choices), made_(made), prompt_(std::move(prompt)) {}

  /// Returns the number by which to draw for that owner.
  size_t add_owner(const std::string& name);

  int64_t draw(size_t owner_number, Choice choice) {
    Owner& owner = owners_[owner_number];
    const ChoiceInfo& kind = kinds_[static_cast<size_t>(choice)];
    const uint32_t use = ++owner.uses[static_cast<size_t>(choice)];
    const uint64_t key = (uint64_t{use} << 8U) | static_cast<uint8_t>(choice);
    const int64_t value = choices_.seed ? in_range(mix(owner.seed, key), kind.low, kind.high) : kind.usual;
    const bool is_plain = made_ == nullptr && !prompt_ && !owner.pinned.contains(choice);
    return is_plain ? value : pinned_or({owner.name, choice, use}, value);
  }

 private:
  struct Owner {
    std::string name;
    uint64_t seed;
    std::array<uint32_t, choice_count> uses{};
    EnumSet<Choice> pinned{};  ///< the kinds of which it has a pin
  };

  int64_t pinned_or(const ChoiceKey& key, int64_t drawn);

  const Choices& choices_;
  Pins* made_;
  Prompt prompt_;
  std::span<const ChoiceInfo> kinds_ = choice_kinds();
  std::vector<Owner> owners_;
};

}  // namespace sandglass
