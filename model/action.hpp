#pragma once

#include <span>
#include <string_view>

#include "model/catalog.hpp"
#include "model/enum_set.hpp"

// What a step of a scenario can do: work, or a fault.
namespace sandglass {

enum class Action : uint8_t {
  Start,
  Resume,
  Turn,
  Upload,
  Download,
  Execute,
  Crash,
  Shutdown,
  Stall,
  SlowStop,
  SlowStart,
  RedisFlush,
  RedisEvict,
  RedisOutage,
  ContainerDies,
  PlatformEvicts,
  LifetimeReap,
  ScriptFlush,
  LostReply,
  ApiError,
  RateLimit,
  Pause,
  ClockJump,
  StreamBreaks,
  CreateTimesOut,
  TerminateFails,
  MkdirFails,
  QuotaExceeded,
  KeyRevoked,
  Suspend,
};
inline constexpr size_t action_count = static_cast<size_t>(Action::Suspend) + 1;

/// The keys of a step, beside `do` and those that say when.
enum class Field : uint8_t {
  On,
  Thread,
  User,
  For,
  Takes,
  By,
  Timeout,
  CancelAfter,
  Queued,
  Async,
  Retry,
  Subagents,
  Size,
  Path,
  Service,
};

enum class Profile : uint8_t { Steady, Standard, Hostile };

struct ProfileInfo {
  Profile profile;
  std::string_view name;
  std::string_view summary;
};

std::span<const ProfileInfo> profiles();

struct ActionInfo {
  Action action;
  std::string_view name;
  std::string_view summary;
  Profile profile;  ///< the mildest profile that draws it
  EnumSet<Backend> backends;
  EnumSet<Application> applications;
  EnumSet<Field> required;
  EnumSet<Field> optional;
};

std::span<const ActionInfo> actions();
std::span<const ActionInfo> faults();
const ActionInfo& info(Action action);

constexpr bool is_fault(Action action) {
  return action >= Action::Crash;
}

/// Whether the step brings a caller who wants a sandbox.
constexpr bool is_work(Action action) {
  return action >= Action::Turn && !is_fault(action);
}

constexpr bool needs_redis(Action action) {
  return action == Action::RedisFlush || action == Action::RedisEvict || action == Action::RedisOutage ||
         action == Action::ScriptFlush;
}

bool applies(const ActionInfo& action, const ProviderInfo& provider, Backend backend);

}  // namespace sandglass
