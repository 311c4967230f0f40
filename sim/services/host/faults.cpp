#include "sim/services/host/faults.hpp"

#include "sim/services/injection.hpp"

namespace sandglass {
namespace {

void end_gateway(const Injection& fault) {
  if (fault.gateways.running(fault.gateway) == nullptr) return;
  fault.struck();
  if (fault.step.action == Action::Crash) {
    fault.gateways.crash(fault.gateway);
  } else {
    fault.gateways.shut_down(fault.gateway, fault.step);
  }
  if (!fault.step.lasts) return;
  fault.world.run.kernel.sleep(*fault.step.lasts);
  fault.gateways.start(fault.gateway);
}

void draw_downtime(FaultDraw& draw) {
  draw.step.lasts = draw.rng.spread(1s, 4min);
}

void draw_shutdown(FaultDraw& draw) {
  draw_downtime(draw);
  if (draw.rng.one_in(3)) draw.step.signal = "SIGINT";
  // A server waits for its open streams. It is drawn aside, so that a seed gives the same steps either way.
  if (Rng aside{draw.rng.peek()}; aside.one_in(3)) draw.step.takes = aside.spread(10s, 2min);
}

void stall_gateway(const Injection& fault) {
  fault.world.runtime.preempt_at_next_point(fault.gateway);
  arm_fault(fault);
}

void draw_stall(FaultDraw& draw) {
  draw.step.lasts = draw.rng.spread(2s, 2min);
  draw.step.takes = longest_stall;
}

void pause_gateway(const Injection& fault) {
  const GatewayLife* life = fault.gateways.running(fault.gateway);
  if (life == nullptr) return;
  fault.struck();
  fault.world.run.kernel.pause(life->process, *fault.step.lasts);
  fault.world.run.kernel.sleep(*fault.step.lasts);
}

void jump_clock(const Injection& fault) {
  fault.struck();
  fault.world.runtime.jump_clock(fault.gateway, *fault.step.by);
}

/// Its trigger has suspended the task already.
void resume_in_time(const Injection& fault) {
  if (!fault.step.lasts) return;
  fault.world.run.kernel.sleep(*fault.step.lasts);
  fault.world.run.triggers.resume(fault.id);
}

FaultText of_gateway(std::string text, std::optional<Duration> lasts = {}) {
  if (lasts) text += " for " + format_duration(*lasts);
  return {FaultText::Lane::Gateway, std::move(text)};
}

FaultText tell_suspension(const Step& step, const BackendInfo& /*backend*/) {
  FaultText told = of_gateway("has one task stand still", step.lasts);
  if (waits_for_a_statement(step))
    told.text += fmt::format(" in {}, before `{}`", step.when->function, step.when->statement);
  return told;
}

}  // namespace

// clang-format off
constexpr std::array<Fault, 6> host_faults{{
    {Effect::ProcessEnded,
     {Action::Crash, "crash", "a gateway dies and runs no more code", Profile::Steady, {}, {Field::On}, {Field::For}},
     end_gateway, draw_downtime,
     [](const Step&, const BackendInfo&) { return of_gateway("crashes"); }},

    {Effect::ProcessEnded,
     {Action::Shutdown, "shutdown", "a gateway shuts down gracefully", Profile::Steady, {}, {Field::On}, {Field::For, Field::Signal, Field::Takes}},
     end_gateway, draw_shutdown,
     [](const Step& step, const BackendInfo&) { return of_gateway("begins to shut down" + (step.signal.empty() ? "" : ", on " + step.signal)); }},

    {Effect::Timing,
     {Action::Stall, "stall", "a gateway's threads stall at lock operations",
      Profile::Steady, {{}, {Trait::Locks}}, {Field::On, Field::For}, {Field::Takes}},
     stall_gateway, draw_stall,
     [](const Step& step, const BackendInfo&) { return of_gateway("stalls now and then", step.lasts); }},

    {Effect::ProcessPaused,
     {Action::Pause, "pause", "a gateway's whole process stands still",
      Profile::Hostile, {}, {Field::On, Field::For}, {}},
     pause_gateway,
     [](FaultDraw& draw) { draw.step.lasts = draw.rng.spread(1s, 5min); },
     [](const Step& step, const BackendInfo&) { return of_gateway("stands still", step.lasts); }},

    {Effect::ClockJumped,
     {Action::ClockJump, "clock-jump", "a gateway's wall clock jumps", Profile::Hostile, {}, {Field::On, Field::By}, {}},
     jump_clock,
     [](FaultDraw& draw) { draw.step.by = draw.rng.between(-15min, 15min); },
     [](const Step& step, const BackendInfo&) {
       return of_gateway("has its clock jump by " + format_duration(*step.by));
     }},

    {Effect::Timing,
     {Action::Suspend, "suspend", "one task stands still before its next call or lock",
      Profile::Steady, {}, {}, {Field::For}},
     resume_in_time, draw_nothing,
     tell_suspension},
}};
// clang-format on

}  // namespace sandglass
