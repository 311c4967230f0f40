#pragma once

#include <span>
#include <string_view>

#include "model/catalog/application.hpp"

// What a step of a scenario can do: work, or a fault.
namespace sandglass {

/// Applications define the kinds of work, and services the faults. A new one takes the next free number, and
/// needs no entry here. Numbers order the draws and are stored in progress files, so they never change.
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
  SandboxErrors,
  ConnectionDrops,
  SessionLost,
  ExitsEarly,
  PortUnbindable,
  SetUpHangs,
  Operation,
  DatabaseLocked,
  ServerCrashes,
  NodeLost,
  PodPending,
  PodTerminating,
  PodQuota,
  WatchBreaks,
  WatchExpires,
  EndpointsLag,
  AddressReused,
};
inline constexpr size_t most_actions = 64;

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
  Fails,
  NoTools,
  Signal,
  Tree,
  OwnConfig,
  Beside,
  Files,
  Name,
  Seed,
  Rollback,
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
  Needs needs;
  EnumSet<Field> required;
  EnumSet<Field> optional;

  bool takes(Field field) const { return required.contains(field) || optional.contains(field); }
};

/// In the order of their numbers.
std::span<const ActionInfo> actions();
std::span<const ActionInfo> faults();
const ActionInfo& info(Action action);

bool is_fault(Action action);
/// Whether the step brings a caller who wants a sandbox.
bool is_work(Action action);

bool applies(const ActionInfo& action, const ProviderInfo& provider, Backend backend);

}  // namespace sandglass
