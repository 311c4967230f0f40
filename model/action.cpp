#include "model/action.hpp"

#include <array>

namespace sandglass {
namespace {

using enum Backend;
using enum Field;
using enum Profile;

constexpr EnumSet<Backend> anywhere{Docker, Provisioner, Cloud, Microvm, Host};
constexpr EnumSet<Backend> managed{Docker, Provisioner, Cloud, Microvm};
constexpr EnumSet<Backend> remote{Docker, Provisioner, Cloud};
constexpr EnumSet<Backend> leased{Docker, Provisioner, Cloud};
constexpr EnumSet<Application> both{Application::DeerFlow, Application::RagFlow};
constexpr EnumSet<Application> deer_flow{Application::DeerFlow};
constexpr EnumSet<Application> ragflow{Application::RagFlow};

// In the order of `Action`.
// clang-format off
constexpr std::array<ActionInfo, action_count> action_table{{
    {Action::Start, "start", "a gateway starts",
     Steady, anywhere, both, {On}, {}},
    {Action::Resume, "resume", "suspended tasks go on",
     Steady, anywhere, both, {}, {On}},
    {Action::Turn, "turn", "a turn acquires a sandbox, makes tool calls and releases it",
     Steady, anywhere, deer_flow, {On, Thread}, {User, For, Takes, Queued, Async, CancelAfter, Subagents}},
    {Action::Upload, "upload", "the uploads route acquires, gets and writes a file, and never releases",
     Hostile, anywhere, deer_flow, {On, Thread}, {User, Queued, Retry}},
    {Action::Download, "download", "a caller acquires, downloads a file and releases",
     Hostile, anywhere, deer_flow, {On, Thread}, {User, Queued, Size, Path}},
    {Action::Execute, "execute", "a task runs code in a sandbox",
     Steady, anywhere, ragflow, {On, Thread}, {Takes, Timeout}},
    {Action::Crash, "crash", "a gateway dies and runs no more code",
     Steady, anywhere, both, {On}, {For}},
    {Action::Shutdown, "shutdown", "a gateway shuts down gracefully",
     Steady, anywhere, both, {On}, {For}},
    {Action::Stall, "stall", "a gateway's threads stall at lock operations",
     Steady, anywhere, deer_flow, {On, For}, {Takes}},
    {Action::SlowStop, "slow-stop", "the next stop is slow to land",
     Steady, managed, both, {Takes}, {On, Thread}},
    {Action::SlowStart, "slow-start", "the next sandbox is slow to become ready",
     Steady, managed, both, {Takes}, {On, Thread}},
    {Action::RedisFlush, "redis-flush", "Redis loses every key",
     Standard, leased, deer_flow, {}, {}},
    {Action::RedisEvict, "redis-evict", "Redis evicts one key",
     Standard, leased, deer_flow, {}, {Thread}},
    {Action::RedisOutage, "redis-outage", "Redis is out of reach",
     Standard, leased, deer_flow, {For}, {On}},
    {Action::ContainerDies, "container-dies", "a sandbox dies, as when it runs out of memory",
     Standard, managed, both, {Thread}, {}},
    {Action::PlatformEvicts, "platform-evicts", "the platform evicts a sandbox",
     Standard, {Provisioner, Cloud}, both, {Thread}, {}},
    {Action::LifetimeReap, "lifetime-reap", "a sandbox's lifetime runs out early",
     Standard, {Cloud}, both, {Thread}, {}},
    {Action::ScriptFlush, "script-flush", "Redis loses its script cache",
     Hostile, leased, deer_flow, {}, {}},
    {Action::LostReply, "lost-reply", "the next call takes effect, but its reply is lost",
     Hostile, remote, both, {}, {On, Service}},
    {Action::ApiError, "api-error", "the backend's API answers with errors",
     Hostile, managed, both, {For}, {On}},
    {Action::RateLimit, "rate-limit", "the backend's API refuses calls as too many",
     Hostile, {Provisioner, Cloud}, both, {For}, {On}},
    {Action::Pause, "pause", "a gateway's whole process stands still",
     Hostile, anywhere, both, {On, For}, {}},
    {Action::ClockJump, "clock-jump", "a gateway's wall clock jumps",
     Hostile, anywhere, both, {On, By}, {}},
    {Action::StreamBreaks, "stream-breaks", "the next download breaks in mid-stream",
     Hostile, anywhere, deer_flow, {}, {On, Thread}},
    {Action::CreateTimesOut, "create-times-out", "the next create succeeds, but times out for its caller",
     Hostile, {Provisioner, Cloud}, both, {}, {On, Thread}},
    {Action::TerminateFails, "terminate-fails", "the next stop fails and leaves the sandbox running",
     Hostile, managed, both, {}, {On, Thread}},
    {Action::MkdirFails, "mkdir-fails", "the next set-up command in a sandbox fails",
     Hostile, {Cloud, Microvm}, both, {}, {On, Thread}},
    {Action::QuotaExceeded, "quota-exceeded", "the account's quota is used up",
     Hostile, {Cloud}, both, {For}, {}},
    {Action::KeyRevoked, "key-revoked", "the cloud rejects the API key",
     Hostile, {Cloud}, both, {For}, {}},
    {Action::Suspend, "suspend", "one task stands still before its next call or lock",
     Steady, anywhere, both, {}, {For}},
}};
// clang-format on

constexpr bool in_enum_order() {
  for (size_t row = 0; row < action_count; ++row) {
    if (static_cast<size_t>(action_table.at(row).action) != row) return false;
  }
  return true;
}
static_assert(in_enum_order());

constexpr auto profile_table = std::to_array<ProfileInfo>({
    {Steady, "steady",
     "turns that follow each other; crashes, restarts, slow stops and starts, short stalls"},
    {Standard, "standard",
     "also Redis flushes, evictions and short outages; sandboxes that the platform ends"},
    {Hostile, "hostile",
     "also overlapping callers, long calls, lost replies, API errors, pauses, clock jumps"},
});

}  // namespace

std::span<const ProfileInfo> profiles() {
  return profile_table;
}

std::span<const ActionInfo> actions() {
  return action_table;
}

std::span<const ActionInfo> faults() {
  return actions().subspan(static_cast<size_t>(Action::Crash));
}

const ActionInfo& info(Action action) {
  return action_table.at(static_cast<size_t>(action));
}

bool applies(const ActionInfo& action, const ProviderInfo& provider, Backend backend) {
  if (needs_redis(action.action) && !provider.traits.contains(Trait::SharesLeases)) return false;
  return action.backends.contains(backend) && action.applications.contains(provider.application);
}

}  // namespace sandglass
