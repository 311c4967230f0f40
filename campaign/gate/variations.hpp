#pragma once

#include "model/scenario/scenario.hpp"
#include "model/trace/trace.hpp"

// Scenarios much like a counterexample. In one of them the other side may do the harm that only an accident
// of timing has kept it from.
namespace sandglass {

/// One lock or call more or less, and a step that waits for the nth comes at another place.
std::vector<Scenario> with_other_nths(const Scenario& example);

/// A stall slows code by the locks that it takes, so with a few more it meets a deadline that was near
/// anyway.
std::vector<Scenario> with_longer_callers(const Scenario& example);

/// Each lacks one caller or fault.
std::vector<Scenario> with_a_step_less(const Scenario& example);

/// Each lacks the first callers, if they were gone before the next step came.
std::vector<Scenario> without_the_past(const Scenario& example);

/// In each, one of the last pauses is cut short. A longer timeout keeps an old window open for longer.
std::vector<Scenario> with_a_shorter_pause(const Scenario& example);

/// Triggers wait from a little sooner, or the steps before a pause come a second sooner or later. A timer
/// that is a few milliseconds off may miss a trigger, or leave its work to its next tick.
std::vector<Scenario> with_another_lead_up(const Scenario& example);

/// In each, a fault waits for the call that it failed in `trace`, a detailed run of the example: that
/// gateway's second stop, say, whenever its timer sends that.
std::vector<Scenario> with_faults_at_their_calls(const Scenario& example, const Trace& trace);

/// The steps after the last stop that is sent before `end` wait for that stop, whenever a timer sends it.
/// Another gateway may then be the one that does, so they also come to each of the others.
std::vector<Scenario> with_steps_after_their_stop(const Scenario& example, const Trace& trace, Time end);

/// Every step comes so many times as late, and every caller stays so many times as long.
Scenario stretched(Scenario example, double factor);

/// In each, the steps from one of the last before `end` come so much later.
std::vector<Scenario> with_later_steps_shifted(const Scenario& example, Time end, Duration shift);

}  // namespace sandglass
