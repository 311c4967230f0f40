#include "sim/aftermath.hpp"

#include <algorithm>

#include "sim/workloads/workloads.hpp"

namespace sandglass {
namespace {

/// deer-flow's own fixed waits: its idle checker's period, for a stop, and for readiness.
constexpr Duration check_period = 60s;
constexpr Duration longest_stop = 120s;
constexpr Duration longest_start = 60s;
constexpr Duration retry_period = 10s;
constexpr Duration longest_quiet = 48h;

class Aftermath {
 public:
  Aftermath(World& world, Gateways& gateways, const Director& director)
      : world_(world),
        stage_(world.stage),
        kernel_(stage_.kernel),
        gateways_(gateways),
        director_(director) {}

  void run() {
    if (stage_.trace.gateways.empty()) return;
    end_faults();
    std::vector<ThreadId> late;
    for (size_t index = 0; index < stage_.trace.threads.size(); ++index) {
      const ThreadId thread{index};
      if (stage_.draw(thread, Choice::LateFollowUp) != 0) {
        late.push_back(thread);
      } else {
        follow_up(thread);
      }
    }
    if (wait_for_timeouts()) stage_.recorder.record(event::PhaseBegan{Phase::Audit});
    for (const ThreadId thread : late) follow_up(thread);
    gateways_.record_waits();
  }

 private:
  struct Attempts {
    Step step;
    Signal over{};
    bool settled = false;
  };

  void end_faults() {
    if (stage_.hazards.last_end() > kernel_.now()) kernel_.sleep(stage_.hazards.last_end() - kernel_.now());
    stage_.hazards.clear();
    // With no gateway at all, nothing could recover or clean up.
    if (!serving_gateway({}) && gateways_.running(GatewayId{0}) == nullptr) gateways_.start(GatewayId{0});
    stage_.recorder.record(event::PhaseBegan{Phase::FaultsOver});
  }

  GatewayId serving_gateway(GatewayId preferred) {
    const auto serves = [&](GatewayId gateway) {
      return gateways_.state(gateway) == GatewayState::Up ||
             gateways_.state(gateway) == GatewayState::Starting;
    };
    if (preferred && serves(preferred)) return preferred;
    for (size_t index = 0; index < stage_.trace.gateways.size(); ++index) {
      if (serves(GatewayId{index})) return GatewayId{index};
    }
    return {};
  }

  /// How long a fault that has already struck may go on having an effect.
  Duration lingering() const {
    Duration slowest{};
    Duration clock_setback{};
    for (const Step& step : stage_.scenario.steps) {
      if (is_fault(step.action)) slowest = std::max(slowest, step.takes.value_or(0s));
      clock_setback -= std::min(step.by.value_or(0s), Duration{0});
    }
    return slowest + clock_setback;
  }

  void follow_up(ThreadId thread) {
    stage_.cues.stop_recording_points();
    const GatewayId gateway = serving_gateway(director_.last_gateway(thread));
    if (!gateway) return;
    // A dead gateway's teardown marker must lapse; then one stop and one start may be needed.
    const Duration bound = stage_.settings.lease + longest_stop + longest_start + lingering();
    const Time deadline = kernel_.now() + bound;
    const auto attempts = std::make_shared<Attempts>();
    kernel_.spawn(Kernel::world,
                  [&world = world_, &gateways = gateways_, attempts, gateway, thread, deadline] {
                    GatewayLife* life = gateways.enter(gateway);
                    const auto attempt = life != nullptr && life->code_provider ? run_code_task : run_turn;
                    while (life != nullptr && !attempts->settled && world.stage.kernel.now() < deadline) {
                      const auto failure = attempt(world, *life, {attempts->step, {}, thread});
                      attempts->settled = !failure || is_config_error(*failure);
                      if (!attempts->settled) world.stage.kernel.sleep(retry_period);
                    }
                    attempts->over.set(world.runtime);
                  });
    attempts->over.wait(world_.runtime, {.timeout = 2 * bound, .exact = true});
    if (attempts->settled) return;
    Event origin = stage_.recorder.origin(WithStack::No);
    origin.gateway = gateway;
    stage_.recorder.record_as(origin, event::GaveUp{thread, bound});
  }

  /// Returns false if they are too long to wait for.
  bool wait_for_timeouts() {
    const Settings& settings = stage_.settings;
    // At worst a lease lapses, the orphan sits out a grace as long, and is adopted, idles and is stopped.
    // Each of those waits for the next periodic check, and the checker stops one sandbox at a time.
    const Duration stops = Duration{info(Choice::StopTime).high} * std::ssize(world_.fleet.alive());
    const Duration reaping = 3 * settings.lease + settings.idle_timeout + 4 * (check_period + stops);
    const bool reaps = settings.idle_timeout > 0s;
    const Time deadline = kernel_.now() + lingering() + (reaps ? reaping : 0s);
    const Time lifetimes_over = kernel_.now() + settings.lifetime + longest_stop + longest_start;
    const Time until = settings.lifetime > 0s ? std::max(deadline, lifetimes_over) : deadline;
    if (until - kernel_.now() > longest_quiet) return false;
    const bool can_end = stage_.scenario.backend != Backend::Host;
    do {
      kernel_.sleep(check_period);
    } while (can_end && kernel_.now() < until && !nothing_left());
    world_.redis.server().keys.keys();  // Expired leases leave the record before the audit.
    return true;
  }

  bool nothing_left() {
    return world_.fleet.alive().empty() && world_.redis.server().keys.keys().empty() &&
           world_.sandboxes.open_clients() == 0;
  }

  World& world_;
  Stage& stage_;
  Kernel& kernel_;
  Gateways& gateways_;
  const Director& director_;
};

}  // namespace

void run_aftermath(World& world, Gateways& gateways, const Director& director) {
  Aftermath{world, gateways, director}.run();
}

}  // namespace sandglass
