#include "sim/services/service.hpp"

#include <fmt/core.h>

#include "sim/services/injection.hpp"

// The faults that every backend can have.
namespace sandglass {
namespace fleet_rows {
namespace {

using enum BackendTrait;
using enum Field;
using enum Profile;
using Lane = FaultText::Lane;

void draw_slow_stop(FaultDraw& draw) {
  const Duration timeout = info(draw.scenario.backend).stop_timeout;
  draw.step.takes = draw.rng.between(10s, draw.hostile ? 2 * timeout : timeout - 1s);
}

/// In ordinary times a call or two fail. An outage is hostile.
void draw_api_error(FaultDraw& draw) {
  if (draw.hostile) return draw_up_to_two_minutes(draw);
  draw.step.lasts = draw.rng.spread(100ms, 2s);
}

FaultText will_take(const Step& step, std::string_view what) {
  return {Lane::Backend, fmt::format("will take {} over the next {}", format_duration(*step.takes), what)};
}

// clang-format off
constexpr auto faults = std::to_array<Fault>({
    {Effect::BackendSlow,
     {Action::SlowStop, "slow-stop", "the next stop is slow to land", Steady, {{Managed}}, {Takes}, {On, Thread}},
     arm_fault, draw_slow_stop,
     [](const Step& step, const BackendInfo&) { return will_take(step, "stop"); }},

    {Effect::BackendSlow,
     {Action::SlowStart, "slow-start", "the next sandbox is slow to become ready",
      Steady, {{Managed}}, {Takes}, {On, Thread}},
     arm_fault,
     [](FaultDraw& draw) { draw.step.takes = draw.rng.between(8s, 90s); },
     [](const Step& step, const BackendInfo&) { return will_take(step, "start"); }},

    {Effect::SandboxDied,
     {Action::ContainerDies, "container-dies", "a sandbox dies, as when it runs out of memory",
      Standard, {{Managed}}, {Thread}, {}},
     [](const Injection& fault) { end_sandbox(fault, EndCause::Died); }, draw_nothing,
     [](const Step& step, const BackendInfo& backend) {
       return FaultText{Lane::Backend, fmt::format("loses {}'s {}: it dies", step.thread, backend.unit)};
     }},

    {Effect::SandboxDied,
     {Action::PlatformEvicts, "platform-evicts", "the platform evicts a sandbox", Standard, {{Hosted}}, {Thread}, {}},
     [](const Injection& fault) { end_sandbox(fault, EndCause::Evicted); }, draw_nothing,
     [](const Step& step, const BackendInfo& backend) {
       return FaultText{Lane::Backend, fmt::format("evicts {}'s {}", step.thread, backend.unit)};
     }},

    {Effect::ReplyLost,
     {Action::LostReply, "lost-reply", "the next call takes effect, but its reply is lost",
      Hostile, {{Remote}}, {}, {On, Field::Service}},
     arm_fault, draw_nothing,
     [](const Step&, const BackendInfo&) {
       return FaultText{Lane::Gateway, "loses the reply to a call that took effect"};
     }},

    {Effect::BackendFailed,
     {Action::ApiError, "api-error", "the backend's API answers with errors", Standard, {{Managed}}, {For}, {On}},
     arm_fault, draw_api_error, tell_summary},

    {Effect::BackendFailed,
     {Action::RateLimit, "rate-limit", "the backend's API refuses calls as too many",
      Hostile, {{Hosted}}, {For}, {On}},
     arm_fault, draw_up_to_two_minutes, tell_summary},

    {Effect::BackendFailed,
     {Action::CreateTimesOut, "create-times-out", "the next create succeeds, but times out for its caller",
      Hostile, {{Hosted}}, {}, {On, Thread}},
     arm_fault, draw_nothing, tell_summary},

    {Effect::BackendFailed,
     {Action::TerminateFails, "terminate-fails", "the next stop fails and leaves the sandbox running",
      Hostile, {{Managed}}, {}, {On, Thread}},
     arm_fault, draw_nothing, tell_summary},
});
// clang-format on

}  // namespace
}  // namespace fleet_rows

void end_sandbox(const Injection& fault, EndCause cause) {
  Fleet& fleet = fault.world.fleet;
  Incarnation* sandbox = fleet.newest_of(fault.step.thread);
  // One that is asleep runs nothing that could die.
  if (sandbox == nullptr || (cause == EndCause::Died && fault.world.run.kernel.now() < sandbox->asleep_until))
    return;
  fault.struck();
  fleet.end(*sandbox, cause);
  if (cause == EndCause::Died && fleet.restart) fleet.restart(*sandbox);
}

extern constexpr ServiceInfo fleet_service{
    {}, fleet_rows::faults, {}, [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Fleet>(world.run);
    }};

}  // namespace sandglass
