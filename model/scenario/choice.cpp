#include "model/scenario/choice.hpp"

#include <array>

namespace sandglass {
namespace {

constexpr int64_t ms = 1000;
constexpr int64_t second = 1000 * ms;

// In the order of `Choice`. The names are part of the counterexample format.
constexpr std::array<ChoiceInfo, choice_count> choice_table{{
    {Choice::RedisLatency, "redis-latency", true, 1 * ms, 200, 3 * ms},
    {Choice::BackendLatency, "backend-latency", true, 20 * ms, 10 * ms, 90 * ms},
    {Choice::SandboxLatency, "sandbox-latency", true, 2 * ms, 400, 5 * ms},
    {Choice::TimerLateness, "timer-lateness", true, 0, 0, 2 * ms},
    {Choice::PreemptAfter, "preempt-after", false, 64, 1, 128},
    {Choice::PreemptFor, "preempt-for", true, 0, 0, 10 * ms},
    {Choice::StallAfter, "stall-after", false, 1, 1, 4},
    {Choice::StallFor, "stall-percent", false, 100, 0, 100},
    {Choice::OutageHangs, "outage-hangs", false, 0, 0, 1},
    {Choice::EvictedKey, "evicted-key", false, 0, 0, 1023},
    {Choice::ReadyTime, "ready-time", true, 2500 * ms, 1 * second, 8 * second},
    {Choice::StopTime, "stop-time", true, 5 * second, 500 * ms, 10 * second},
    {Choice::CallTime, "call-time", true, 1 * second, 50 * ms, 3 * second},
    {Choice::ThinkTime, "think-time", true, 4 * second, 1 * second, 15 * second},
    {Choice::SubagentShare, "subagent-percent", false, 50, 10, 100},
    {Choice::LateFollowUp, "late-follow-up", false, 0, 0, 1},
    {Choice::ServesFor, "serves-percent", false, 50, 0, 100},
    {Choice::RemovalTime, "removal-time", true, 100 * ms, 20 * ms, 500 * ms},
    {Choice::LandsLate, "lands-late", false, 0, 0, 1},
    {Choice::LateBy, "late-by", true, 2 * second, 10 * ms, 10 * second},
    {Choice::BlocksLoop, "blocks-loop", false, 0, 0, 1},
    {Choice::FromChannel, "from-channel", false, 0, 0, 1},
}};

}  // namespace

std::span<const ChoiceInfo> choice_kinds() {
  return choice_table;
}

const ChoiceInfo& info(Choice choice) {
  return choice_table.at(static_cast<size_t>(choice));
}

}  // namespace sandglass
