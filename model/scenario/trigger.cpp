#include "model/scenario/trigger.hpp"

namespace sandglass {
namespace {

using enum TriggerEvent;

// In the order of `TriggerEvent`.
constexpr auto trigger_event_table = std::to_array<TriggerEventInfo>({
    {Starts, "starts", "a gateway has started, and takes callers"},
    {Acquires, "acquires", "a caller asks for a sandbox"},
    {Acquired, "acquired", "a caller has been handed one"},
    {Releases, "releases", "a caller begins to release it"},
    {Released, "released", "that release has returned"},
    {Creates, "creates", "the backend makes a sandbox"},
    {SendsStop, "sends-stop", "a stop reaches the backend"},
    {SandboxEnds, "sandbox-ends", "a sandbox ends, for any reason"},
    {TakesLease, "takes-lease", "a gateway becomes a lease's owner"},
    {MarksLease, "marks-lease", "a gateway claims a lease in order to stop its sandbox"},
    {DropsLease, "drops-lease", "a gateway deletes a lease"},
    {Calls, "calls", "a task is about to make a call"},
    {Locks, "locks", "a task is about to take a lock"},
    {Enters, "enters", "a task enters the provider's function of that name, or comes to a statement of it"},
});

}  // namespace

std::span<const TriggerEventInfo> trigger_events() {
  return trigger_event_table;
}

const TriggerEventInfo& info(TriggerEvent moment) {
  return trigger_event_table.at(static_cast<size_t>(moment));
}

}  // namespace sandglass
