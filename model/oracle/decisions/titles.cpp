#include "model/oracle/decisions/titles.hpp"

#include <algorithm>
#include <array>

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

// clang-format off
constexpr auto decision_table = std::to_array<DecisionKind>({
    {"lease-reclaimed", "A gateway claims a vanished lease back, and stops the sandbox under its new user"},
    {"adopted", "A sandbox whose lease keeps vanishing or has lapsed is adopted, and stopped under its user"},
    {"adopted-early", "A sandbox is adopted as soon as its lease is missing, and stopped under its user"},
    {"lease-taken-over", "A gateway takes the lease from a peer that is still using the sandbox, and stops it"},
    {"stale-handle", "A handle is used with no new acquire, though its sandbox is a peer's by now, or gone"},
    {"stopped-unclaimed", "A sandbox is stopped by a gateway that does not have its lease"},
    {"stopped-unmarked", "A stop leaves no mark, so the sandbox can be handed out while it is being stopped"},
    {"stopped-in-use", "A gateway stops a sandbox that its own caller is using"},
    {"no-shared-leases", "Gateways that share no leases stop each other's sandboxes"},
    {"users-not-counted", "Users are not counted, so a sandbox is taken from one caller once another is done with it"},
    {"marker-lost", "The store loses the mark of a stop, and the sandbox is handed out while it is being stopped"},
    {"marker-cleared", "The mark of a stop is cleared before the stop has landed"},
    {"marker-overwritten", "The mark of a stop is overwritten by a new lease"},
    {"marker-lapsed", "The mark of a stop lapses, and nothing keeps the stop from landing"},
    {"marker-outlived", "A stop outlives its gateway, and the mark that the gateway kept"},
    {"handed-out-while-marked", "A sandbox is handed out though its lease is marked for a stop"},
    {"stop-outlives-process", "A stop outlives its gateway, whose successor hands the sandbox out"},
    {"stop-outlives-wait", "A gateway gives up waiting for a stop, and hands the sandbox out before it lands"},

    {misled_poll, "A poll for readiness reaches another user's sandbox"},
    {"shared-sandbox", "One sandbox serves two users or threads at once"},
    {"address-reused", "Calls go on to the address of a sandbox that has ended, where another user's now answers"},
    {"found-while-stopping", "A sandbox that is being stopped is taken for a live one, and its address is accepted"},
    {"stopped-while-starting", "A gateway stops a sandbox that it is still starting"},
    {"stopped-by-peer-while-starting", "A sandbox has no lease while it starts, and a peer stops it"},
    {"stale-address", "A replaced sandbox passes its check by name, so calls and stops go to its old address and id"},
    {"handed-out-dead", "The backend's answer is taken for a live sandbox, though it is gone"},
    {"handed-out-unchecked", "A sandbox that is gone is handed out with no check"},
    {"forgotten-with-lease", "A gateway that loses a lease drops the handle of a caller that is still using it"},
    {"handle-dropped", "A gateway drops the handle of a caller that is still using it"},

    {"stop-not-repeated", "A stop that failed is not tried again, and the sandbox runs on"},
    {"orphaned", "Nobody stops a sandbox whose gateway has ended"},
    {"orphaned-until-next-request", "A sandbox whose gateway has ended runs on until some request builds a provider"},
    {"never-handed-out", "A sandbox that was made but never handed out runs on"},
    {"never-released", "A sandbox that its caller did not release runs on"},
    {"never-reaped", "An idle sandbox is never stopped"},

    {"acquire-then-get/no-handle", "A sandbox that was just acquired has no handle"},
    {"acquire-then-get/upload-500", "An upload's sandbox has no handle"},
    {"acquire-then-get/closed-handle", "A handle is closed before its caller can use it"},
    {"acquire-then-get/dropped", "A handle is dropped under its caller"},
    {"capacity-bound/not-evicted", "A sandbox is made beyond the cap while an idle one runs on"},
    {"capacity-bound/over-limit", "A sandbox is made beyond the limit"},
    {"no-leak/duplicate", "A thread keeps two sandboxes"},
    {"no-leak/lease", "A lease outlasts its sandbox"},
    {"no-leak/client", "An HTTP client is never closed"},
    {"recovers/keeps-failing", "A thread keeps failing after the faults are over"},
    {"recovers/hangs", "A thread hangs after the faults are over"},
    {"no-deadlock/cycle", "Threads wait for each other"},
    {"no-deadlock/endless-wait", "A thread waits for good"},
    {"no-deadlock/thread-died", "A background thread dies of an exception"},
    {"error-contract/unmapped", "An error reaches the caller as a type that is not documented"},
    {"error-contract/misreported", "An error reaches the caller as another one"},
    {"error-contract/swallowed", "A failure is hidden from the caller"},
    {"download-integrity/partial", "A download returns part of a file as the whole"},
    {"download-integrity/wrong-bytes", "A download returns the wrong bytes"},
    {"serves/acquire", "Acquire fails with no fault in play"},
    {"serves/taken-away", "A sandbox that was handed out does not answer, with no fault in play"},
    {"serves/call", "A call fails with no fault in play"},
    {"serves/release", "Release fails with no fault in play"},
    {"serves/application", "The application's own code fails with no fault in play"},
    {"no-stall/loop-blocked", "The event loop is blocked"},
    {"no-stall/late", "A caller is answered after its timeout"},
});
// clang-format on

constexpr auto severity_names = std::to_array<std::string_view>({"critical", "high", "medium", "low"});

}  // namespace

std::span<const DecisionKind> decision_kinds() {
  return decision_table;
}

std::string title_of(std::string_view decision) {
  const auto* kind = std::ranges::find(decision_table, decision, &DecisionKind::name);
  return kind != decision_table.end() ? std::string{kind->title} : "It breaks " + std::string{decision};
}

std::span<const std::string_view> severities() {
  return severity_names;
}

std::string_view severity_of(const Site& site) {
  const std::string_view invariant = site.invariant;
  if (site.decision == misled_poll) return "low";
  if (invariant == "tenant-isolation") return "critical";
  if (contains(
          Names{"no-cross-instance-kill", "no-self-kill", "recovers", "no-deadlock", "download-integrity"},
          invariant))
    return "high";
  return invariant == "no-leak" || invariant == "capacity-bound" ? "low" : "medium";
}

}  // namespace sandglass
