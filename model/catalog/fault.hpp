#pragma once

#include <array>
#include <string>

#include "model/basics/rng.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

struct Injection;  // sim/services/injection.hpp

/// The longest that a drawn scenario holds up one task.
inline constexpr Duration longest_stall = 500ms;

/// A fault step that is being drawn. It has its time, and the gateway and conversation that it requires.
struct FaultDraw {
  Step& step;
  const Scenario& scenario;
  bool hostile;
  Rng& rng;
  bool on_one_gateway = false;  ///< set it to have a fault that can hit all gateways hit only one
};

/// A fault in a timeline: a sentence whose subject is the lane.
struct FaultText {
  enum class Lane : uint8_t { Gateway, Store, Backend };
  Lane lane;
  std::string text;
};

/// What a fault comes to for a provider. Causes name what they need by this, and not by the fault.
enum class Effect : uint8_t {
  Timing,  ///< no more than any scheduler may do
  LeaseVanished,
  StoreFailed,
  ProcessEnded,
  ProcessPaused,
  ClockJumped,
  SandboxDied,
  SandboxFailed,
  BackendSlow,
  BackendFailed,
  ReplyLost,
};

/// Empty for `Timing`.
constexpr std::string_view name_of(Effect effect) {
  constexpr auto names = std::to_array<std::string_view>(
      {"", "a lease vanished", "the store failed", "a process ended", "a process stood still",
       "a clock jumped", "a sandbox died", "a sandbox failed a request", "the backend was slow",
       "the backend failed", "a reply was lost"});
  return names.at(static_cast<size_t>(effect));
}

/// Everything about one kind of fault.
struct Fault {
  Effect effect;
  ActionInfo step;
  Hook<void(const Injection&)> inject;  ///< makes it happen, or arms it; may block
  Hook<void(FaultDraw&)> draw;          ///< says how long or how much
  Hook<FaultText(const Step&, const BackendInfo&)> tell;
  /// Set if only some scenarios of its backends have anything for it to hit.
  bool (*has_target)(const Scenario&) = nullptr;

  bool fits(const Scenario& scenario) const { return has_target == nullptr || has_target(scenario); }
};

const Fault& fault_of(Action action);

}  // namespace sandglass
