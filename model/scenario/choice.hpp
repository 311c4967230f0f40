#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

// Everything that a scenario leaves open is one of these choices.
namespace sandglass {

enum class Choice : uint8_t {
  RedisLatency,
  BackendLatency,
  SandboxLatency,
  TimerLateness,
  PreemptAfter,
  PreemptFor,
  StallAfter,
  StallFor,
  OutageHangs,
  EvictedKey,
  ReadyTime,
  StopTime,
  CallTime,
  ThinkTime,
  SubagentShare,
  LateFollowUp,
  ServesFor,
  RemovalTime,
  LandsLate,
  LateBy,
  BlocksLoop,
  FromChannel,
};
inline constexpr size_t choice_count = static_cast<size_t>(Choice::FromChannel) + 1;

struct ChoiceInfo {
  Choice choice;
  std::string_view name;
  bool is_duration;  ///< microseconds; otherwise a count
  int64_t usual;     ///< its value where there is no seed and no pin
  int64_t low;
  int64_t high;
};

std::span<const ChoiceInfo> choice_kinds();
const ChoiceInfo& info(Choice choice);

/// A choice is keyed by what it decides, so that changing one part of a scenario leaves the rest alone.
struct ChoiceKey {
  std::string owner;  ///< a gateway or a thread
  Choice choice{};
  uint32_t use = 0;  ///< counted from 1

  auto operator<=>(const ChoiceKey&) const = default;
};

using Pins = std::map<ChoiceKey, int64_t>;

/// Fixes every choice of a run: a pin if there is one, else a draw from the seed, else the default value.
struct Choices {
  std::optional<uint64_t> seed;
  Pins pins;

  bool operator==(const Choices&) const = default;
};

}  // namespace sandglass
