#include "model/oracle/decisions/titles.hpp"

#include <algorithm>
#include <array>

#include "model/basics/names.hpp"
#include "model/invariant.hpp"

namespace sandglass {
namespace {

constexpr std::string_view critical = "critical";
constexpr std::string_view high = "high";
constexpr std::string_view medium = "medium";
constexpr std::string_view low = "low";

// clang-format off
constexpr auto decision_table = std::to_array<DecisionKind>({
    {"lease-reclaimed", high, "A gateway claims a vanished lease back, and stops the sandbox under its new user"},
    {"adopted", high, "A sandbox whose lease keeps vanishing or has lapsed is adopted, and stopped under its user"},
    {"adopted-early", high, "A sandbox is adopted as soon as its lease is missing, and stopped under its user"},
    {"lease-taken-over", high, "A gateway takes the lease from a peer that is still using the sandbox, and stops it"},
    {"stale-handle", high, "A handle is used with no new acquire, though its sandbox is a peer's by now, or gone"},
    {"stopped-unclaimed", high, "A sandbox is stopped by a gateway that does not have its lease"},
    {"stopped-unmarked", high, "A stop leaves no mark, so the sandbox can be handed out while it is being stopped"},
    {"stopped-in-use", high, "A gateway stops a sandbox that its own caller is using"},
    {"paused-in-use", high, "A sandbox is paused under a caller that is using it"},
    {"no-shared-leases", high, "Gateways that share no leases stop each other's sandboxes"},
    {"users-not-counted", high, "Users are not counted, so a sandbox is taken from one caller once another is done with it"},
    {"marker-lost", high, "The store loses the mark of a stop, and the sandbox is handed out while it is being stopped"},
    {"marker-cleared", high, "The mark of a stop is cleared before the stop has landed"},
    {"marker-overwritten", high, "The mark of a stop is overwritten by a new lease"},
    {"marker-lapsed", high, "The mark of a stop lapses, and nothing keeps the stop from landing"},
    {"marker-outlived", high, "A stop outlives its gateway, and the mark that the gateway kept"},
    {"handed-out-while-marked", high, "A sandbox is handed out though its lease is marked for a stop"},
    {"stop-outlives-process", high, "A stop outlives its gateway, whose successor hands the sandbox out"},
    {"stop-outlives-wait", high, "A gateway gives up waiting for a stop, and hands the sandbox out before it lands"},

    {misled_poll, low, "A poll for readiness reaches another user's sandbox"},
    {misled_command, critical, "A command reaches another user's sandbox"},
    {"lent-unwiped", critical, "A sandbox is lent to one user with another's files still in it"},
    {"mounts-anothers-folder", critical, "A sandbox mounts a folder that has another user's files"},
    {"shared-sandbox", critical, "One sandbox serves two users or conversations at once"},
    {"address-reused", critical, "Calls go on to the address of a sandbox that has ended, where another user's now answers"},
    {"died-in-acquire", medium, "A sandbox that dies during an acquire is handed out all the same"},
    {"found-while-stopping", medium, "A sandbox that is being stopped is taken for a live one, and its address is accepted"},
    {"stopped-while-starting", medium, "A gateway stops a sandbox that it is still starting"},
    {"stopped-by-peer-while-starting", medium, "A sandbox has no lease while it starts, and a peer stops it"},
    {"stale-address", medium, "A replaced sandbox passes its check by name, so calls and stops go to its old address and id"},
    {"handed-out-dead", medium, "The backend's answer is taken for a live sandbox, though it is gone"},
    {"handed-out-unchecked", medium, "A sandbox that is gone is handed out with no check"},
    {"dead-handle-kept", medium, "A sandbox that has died is given to its caller again and again"},
    {"made-short-lived", medium, "A sandbox is made with a life that is shorter than its first turn"},
    {"handed-out-near-its-end", medium, "A sandbox is handed out near the end of its life, which is not extended"},
    {"forgotten-with-lease", medium, "A gateway that loses a lease drops the handle of a caller that is still using it"},
    {"handle-dropped", medium, "A gateway drops the handle of a caller that is still using it"},

    {"stop-not-repeated", low, "A stop that failed is not tried again, and the sandbox runs on"},
    {"orphaned", low, "Nobody stops a sandbox whose gateway has ended"},
    {"orphaned-until-next-request", low, "A sandbox whose gateway has ended runs on until some request builds a provider"},
    {"never-handed-out", low, "A sandbox that was made but never handed out runs on"},
    {"never-released", low, "A sandbox that its caller did not release runs on"},
    {"never-reaped", low, "An idle sandbox is never stopped"},

    {"acquire-then-get/no-handle", medium, "A sandbox that was just acquired has no handle"},
    {"acquire-then-get/upload-500", medium, "An upload's sandbox has no handle"},
    {"acquire-then-get/closed-handle", medium, "A handle fails a call without trying its sandbox"},
    {"acquire-then-get/dropped", medium, "A handle is dropped under its caller"},
    {"capacity-bound/not-evicted", low, "A sandbox is made beyond the cap while an idle one runs on"},
    {"capacity-bound/over-limit", low, "A sandbox is made beyond the limit"},
    {"no-leak/duplicate", low, "A conversation keeps two sandboxes"},
    {"no-leak/accessory", low, "A Service outlasts its Pod"},
    {"no-leak/lease", low, "A lease outlasts its sandbox"},
    {"no-leak/client", low, "An HTTP client is never closed"},
    {"recovers/keeps-failing", high, "A conversation keeps failing after the faults are over"},
    {"recovers/hangs", high, "A conversation hangs after the faults are over"},
    {"no-deadlock/cycle", high, "Threads wait for each other"},
    {"no-deadlock/endless-wait", high, "A thread waits for good"},
    {"no-deadlock/hang", high, "A caller hangs"},
    {"no-deadlock/thread-died", high, "Background work dies of an exception"},
    {"error-contract/unmapped", medium, "An error reaches the caller as a type that is not documented"},
    {"error-contract/misreported", medium, "An error reaches the caller as another one"},
    {"error-contract/swallowed", medium, "A failure is hidden from the caller"},
    {"download-integrity/partial", high, "A download returns part of a file as the whole"},
    {"download-integrity/wrong-bytes", high, "A download returns the wrong bytes"},
    {"serves/acquire", medium, "Acquire fails with no fault in play"},
    {"serves/taken-away", medium, "A sandbox that was handed out does not answer, with no fault in play"},
    {"serves/call", medium, "A call fails with no fault in play"},
    {"serves/release", medium, "Release fails with no fault in play"},
    {"serves/application", medium, "The application's own code fails with no fault in play"},
    {"keeps-sandbox/early-stop", medium, "A sandbox ends sooner after its last use than the config promises"},
    {"no-stall/loop-blocked", medium, "The event loop is blocked"},
    {"no-stall/late", medium, "A caller is answered after its timeout"},
});
// clang-format on

constexpr auto severity_names = std::to_array<std::string_view>({critical, high, medium, low});

}  // namespace

std::span<const DecisionKind> decision_kinds() {
  return decision_table;
}

std::string title_of(std::string_view decision) {
  const auto* kind = std::ranges::find(decision_table, decision, &DecisionKind::name);
  if (kind != decision_table.end()) return std::string{kind->title};
  const size_t slash = decision.rfind('/');
  const bool is_own = decision.substr(slash + 1) == own_rule_kind;
  return "It breaks " + std::string{is_own ? decision.substr(0, slash) : decision};
}

std::span<const std::string_view> severities() {
  return severity_names;
}

std::string_view harm_of(const Site& site) {
  const std::string_view invariant = site.invariant;
  if (site.decision == misled_poll) return low;
  if (invariant == "tenant-isolation") return critical;
  if (contains(
          Names{"no-cross-instance-kill", "no-self-kill", "recovers", "no-deadlock", "download-integrity"},
          invariant))
    return high;
  return invariant == "no-leak" || invariant == "capacity-bound" ? low : medium;
}

std::string_view severity_of(const Site& site) {
  const auto* kind = std::ranges::find(decision_table, site.decision, &DecisionKind::name);
  return kind == decision_table.end() || site.invariant == "tenant-isolation" ? harm_of(site)
                                                                              : kind->severity;
}

}  // namespace sandglass
