#include "sim/run/aftermath.hpp"

#include <algorithm>

#include "model/invariant.hpp"
#include "model/oracle/leftovers.hpp"

namespace sandglass {
namespace {

/// What a provider is allowed for the period of its idle checker.
constexpr Duration check_period = 60s;
/// And for a timeout of its own, of which its config says nothing.
constexpr Duration unknown_timeout = 2h;
constexpr Duration retry_period = 10s;
constexpr Duration longest_quiet = 48h;

class Aftermath {
 public:
  Aftermath(World& world, Gateways& gateways, const StepRunner& steps)
      : world_(world), run_(world.run), kernel_(run_.kernel), gateways_(gateways), step_runner_(steps) {}

  void run() {
    if (run_.trace.gateways.empty()) return;
    end_faults();
    std::vector<ThreadId> late;
    for (size_t index = 0; index < run_.trace.threads.size(); ++index) {
      const ThreadId thread{index};
      if (run_.draw(thread, Choice::LateFollowUp) != 0) {
        late.push_back(thread);
      } else {
        follow_up(thread);
      }
    }
    if (wait_for_timeouts()) run_.recorder.record(event::PhaseBegan{Phase::Audit});
    for (const ThreadId thread : late) follow_up(thread);
    gateways_.record_stuck();
    gateways_.record_waits();
  }

 private:
  struct Attempts {
    Step step;
    Signal over{};
    bool settled = false;
  };

  void end_faults() {
    if (run_.armed.last_end() > kernel_.now()) kernel_.sleep(run_.armed.last_end() - kernel_.now());
    run_.armed.clear();
    // With no gateway at all, nothing could recover or clean up.
    if (!serving_gateway({}) && gateways_.running(GatewayId{0}) == nullptr) gateways_.start(GatewayId{0});
    run_.recorder.record(event::PhaseBegan{Phase::FaultsOver});
  }

  GatewayId serving_gateway(GatewayId preferred) {
    const auto serves = [&](GatewayId gateway) {
      return gateways_.state(gateway) == GatewayState::Up ||
             gateways_.state(gateway) == GatewayState::Starting;
    };
    if (preferred && serves(preferred)) return preferred;
    for (size_t index = 0; index < run_.trace.gateways.size(); ++index) {
      if (serves(GatewayId{index})) return GatewayId{index};
    }
    return {};
  }

  /// How long a fault that has already struck may go on having an effect.
  Duration lingering() const {
    Duration slowest{};
    Duration clock_setback{};
    for (const Step& step : run_.scenario.steps) {
      if (is_fault(step.action)) slowest = std::max(slowest, step.takes.value_or(0s));
      clock_setback -= std::min(step.by.value_or(0s), Duration{0});
    }
    return slowest + clock_setback;
  }

  void follow_up(ThreadId thread) {
    run_.triggers.stop_recording_points();
    const GatewayId gateway = serving_gateway(step_runner_.last_gateway(thread));
    if (!gateway) return;
    const Duration bound = run_.settings.time_to_recover() + lingering_;
    const Time deadline = kernel_.now() + bound;
    const Callers& callers = run_.scenario.provider->application->callers;
    const auto attempts = std::make_shared<Attempts>(Attempts{{.action = callers.steps.front().action}});
    kernel_.spawn(Kernel::world,
                  [&world = world_, &gateways = gateways_, &callers, attempts, gateway, thread, deadline] {
                    GatewayLife* life = gateways.enter(gateway);
                    // A start that a fault has failed is tried again.
                    while (life == nullptr && world.run.kernel.now() < deadline) {
                      world.run.kernel.sleep(retry_period);
                      life = gateways.enter(gateway);
                    }
                    while (life != nullptr && !attempts->settled && world.run.kernel.now() < deadline) {
                      const auto failure = life->app->serve({attempts->step, {}, thread});
                      attempts->settled = !failure || callers.is_permanent(*failure);
                      if (!attempts->settled) world.run.kernel.sleep(retry_period);
                    }
                    attempts->over.set(world.runtime);
                  });
    attempts->over.wait(world_.runtime, {.timeout = 2 * bound, .exact = true});
    if (attempts->settled) return;
    gateways_.record_stuck(bound);
    Event origin = run_.recorder.origin(WithStack::No);
    origin.gateway = gateway;
    run_.recorder.record_as(origin, event::GaveUp{thread, bound});
  }

  /// Returns false if they are too long to wait for.
  bool wait_for_timeouts() {
    const Settings& settings = run_.settings;
    // At worst a lease lapses, the orphan sits out a grace as long, and is adopted, idles and is stopped.
    // Each of those waits for the next periodic check, and the checker stops one sandbox at a time.
    const Duration stops = Duration{info(Choice::StopTime).high} * std::ssize(world_.fleet.alive());
    const Duration reaping = 3 * settings.lease + std::max(settings.idle_timeout, 2 * settings.leak_after) +
                             4 * (check_period + stops);
    const bool reaps = settings.idle_life() > 0s;
    // One that loses track of sandboxes may have a slower sweep for strays.
    const bool may_sweep = settings.forgets && !may_have_forgotten(run_.trace.events);
    const Duration own_timeout =
        may_sweep ? unknown_timeout : std::min<Duration>(settings.keep_for, unknown_timeout);
    const Time deadline = kernel_.now() + lingering_ + std::max(reaps ? reaping : 0s, own_timeout);
    const Time lifetimes_over = kernel_.now() + settings.lifetime + longest_stop + longest_start;
    const Time until = settings.lifetime > 0s ? std::max(deadline, lifetimes_over) : deadline;
    if (until - kernel_.now() > longest_quiet) return false;
    const bool can_end = info(run_.scenario.backend).has(BackendTrait::Managed);
    do {
      kernel_.sleep(check_period);
    } while (can_end && kernel_.now() < until && !nothing_left());
    if (can_end && !settings.has_timeout() && !world_.fleet.alive().empty()) wait_for_suspects();
    for (const auto& fake : world_.fakes) fake->before_audit();
    return true;
  }

  void wait_for_suspects() {
    const Time until = kernel_.now() + unknown_timeout;
    for (const IncarnationId suspect : suspected_leaks(Ledger{run_.scenario, run_.trace})) {
      if (kernel_.now() < until) world_.fleet.wait_for_end(world_.fleet[suspect], until - kernel_.now());
    }
  }

  bool nothing_left() {
    if (run_.settings.has_timeout() || !run_.settings.promises_to_reap())
      return std::ranges::none_of(world_.fakes, &Fake::holds_resources);
    // Only sandboxes are judged then.
    int64_t spares = 0;
    for (size_t index = 0; index < run_.trace.gateways.size(); ++index)
      spares += gateways_.state(GatewayId{index}) == GatewayState::Up ? run_.settings.spares : 0;
    return std::ssize(world_.fleet.alive()) <= spares;
  }

  World& world_;
  RunContext& run_;
  Kernel& kernel_;
  Gateways& gateways_;
  const StepRunner& step_runner_;
  const Duration lingering_ = lingering();
};

}  // namespace

void run_aftermath(World& world, Gateways& gateways, const StepRunner& steps) {
  Aftermath{world, gateways, steps}.run();
}

}  // namespace sandglass
