#pragma once

#include <optional>

#include "model/invariant.hpp"
#include "model/results/finding.hpp"

// The mistake behind a violation, as the run's own events show it.
namespace sandglass {

struct Decision {
  std::string name;  ///< one of `decision_kinds()`, or else the violation's "invariant/kind"
  EventId at;        ///< the step that made the violation possible
  std::string by{};  ///< the function that took it, where the name alone does not tell two mistakes apart
};

/// Finds the decisions of one run. A violation that follows from an earlier one gets that one's.
class Decisions {
 public:
  explicit Decisions(const Ledger& ledger) : ledger_(ledger) {}

  Decision behind(const Violation& violation);

  Site site_of(const Violation& violation);

 private:
  const std::vector<Violation>& kills();
  std::optional<Decision> behind_kill_of(const Hold& hold);
  std::optional<Decision> behind_lost_sandbox(CallerId caller, EventId now);
  /// The caller's sandbox has ended under it, and not by a stop.
  std::optional<Decision> behind_end_in_use(CallerId caller, EventId now);
  std::optional<Decision> behind_wrong_address(const Violation& violation);

  const Ledger& ledger_;
  std::optional<std::vector<Violation>> kills_;
};

// One file each.
Decision behind_kill(const Ledger& ledger, const Violation& kill);
Decision behind_dead_handout(const Ledger& ledger, const Hold& hold);
/// The sandbox ended, or was winding down, while this acquire was after it.
Decision behind_ending_in_acquire(const Ledger& ledger, const MethodRecord& acquire, IncarnationId sandbox);
/// Whether a stop had ended the sandbox's server so lately that the backend may still have called it running.
bool was_winding_down(const Ledger& ledger, IncarnationId sandbox, EventId now);
std::optional<Decision> behind_lost_handle(const Ledger& ledger, EventId failure);
Decision behind_leak(const Ledger& ledger, IncarnationId sandbox);

/// The event's stack, without the functions that only carry out a call on a service.
std::span<const StackFrame> deciding_frames(const Ledger& ledger, EventId event);
/// The last of those, in a form that is the same for synchronous and asynchronous callers.
std::string deciding_function(const Ledger& ledger, EventId event);
std::string_view without_async(std::string_view function);

/// Where a gateway that had never handed the sandbox out took it for its own from a list, and stopped it
/// later from other code; or else `otherwise`. Only a detailed run has such a step.
EventId adoption_before(const Ledger& ledger, EventId stop, EventId otherwise);

/// The changes to the sandbox's lease before `until`, in order.
std::vector<EventId> lease_changes(const Ledger& ledger, IncarnationId sandbox, EventId until);

/// The first event from `from` on and before `until` that `matches`; or none.
template <class Matches>
EventId first_event(const Ledger& ledger, EventId from, EventId until, Matches matches) {
  const std::vector<Event>& events = ledger.trace.events;
  for (size_t index = from.index(); index < std::min(until.index(), events.size()); ++index) {
    if (matches(events[index])) return EventId{index};
  }
  return {};
}

bool ends_a_process(const Event& event);
/// The first time in that span at which the gateway's process came to an end; or none.
EventId end_of_process(const Ledger& ledger, GatewayId gateway, EventId from, EventId until);
/// Whether the process that took that step has gone on to `until`, and so could have made it good.
bool has_lived_on(const Ledger& ledger, EventId step, EventId until);

}  // namespace sandglass
