#include "sim/faults.hpp"

#include <algorithm>

#include "model/ledger.hpp"

namespace sandglass {
namespace {

/// One fault step. It counts as struck only if there was something for it to hit.
class Injection {
 public:
  Injection(World& world, Gateways& gateways, StepId id)
      : world_(world),
        stage_(world.stage),
        gateways_(gateways),
        id_(id),
        step_(stage_.scenario.steps[id.index()]),
        gateway_(stage_.gateway_of(id)) {}

  void run() {
    switch (step_.action) {
      case Action::Crash:
      case Action::Shutdown: return end_gateway();
      case Action::Pause: return pause();
      case Action::Suspend: return resume_in_time();
      case Action::ClockJump: return jump_clock();
      case Action::RedisFlush: return flush();
      case Action::RedisEvict: return evict_key();
      case Action::ScriptFlush: return flush_scripts();
      case Action::ContainerDies: return end_sandbox(EndCause::Died);
      case Action::PlatformEvicts: return end_sandbox(EndCause::Evicted);
      case Action::LifetimeReap: return end_sandbox(EndCause::Lifetime);
      case Action::Stall: world_.runtime.preempt_at_next_point(gateway_); [[fallthrough]];
      default: stage_.hazards.arm(step_, id_, gateway_);
    }
  }

 private:
  void struck() {
    Event origin = stage_.recorder.origin(WithStack::No);
    origin.gateway = gateway_;
    stage_.recorder.record_as(origin, event::FaultStruck{step_.action, id_});
  }

  void end_gateway() {
    if (gateways_.running(gateway_) == nullptr) return;
    struck();
    if (step_.action == Action::Crash) {
      gateways_.crash(gateway_);
    } else {
      gateways_.shut_down(gateway_);
    }
    if (!step_.lasts) return;
    stage_.kernel.sleep(*step_.lasts);
    gateways_.start(gateway_);
  }

  void pause() {
    const GatewayLife* life = gateways_.running(gateway_);
    if (life == nullptr) return;
    struck();
    stage_.kernel.pause(life->process, *step_.lasts);
    stage_.kernel.sleep(*step_.lasts);
  }

  /// Its cue has suspended the task already.
  void resume_in_time() {
    if (!step_.lasts) return;
    stage_.kernel.sleep(*step_.lasts);
    stage_.cues.resume(id_);
  }

  void jump_clock() {
    struck();
    world_.runtime.jump_clock(gateway_, *step_.by);
  }

  void flush() {
    Keyspace& keys = world_.redis.server().keys;
    if (keys.keys().empty()) return;
    struck();
    keys.clear(LeaseCause::Lost);
  }

  void flush_scripts() {
    if (world_.redis.server().forget_scripts()) struck();
  }

  void evict_key() {
    Keyspace& keys = world_.redis.server().keys;
    std::vector<std::string> candidates = keys.keys();
    if (!step_.thread.empty()) {
      const Incarnation* sandbox = sandbox_of_thread();
      std::erase_if(candidates,
                    [&](auto& key) { return sandbox == nullptr || !lease_is_for(key, sandbox->name); });
    }
    if (candidates.empty()) return;
    struck();
    const auto pick = static_cast<size_t>(candidates.size() == 1 ? 0 : stage_.draw(Choice::EvictedKey));
    keys.erase(candidates[pick % candidates.size()], LeaseCause::Lost);
  }

  void end_sandbox(EndCause cause) {
    Incarnation* sandbox = sandbox_of_thread();
    if (sandbox == nullptr) return;
    struck();
    world_.fleet.end(*sandbox, cause);
    if (cause == EndCause::Died && stage_.scenario.backend == Backend::Provisioner) {
      world_.provisioner.restart(*sandbox);
    }
  }

  /// The newest, if the thread has several.
  Incarnation* sandbox_of_thread() const {
    const auto& alive = world_.fleet.alive();
    const auto found = std::find_if(alive.rbegin(), alive.rend(), [&](const Incarnation* one) {
      return stage_.name(one->thread) == step_.thread;
    });
    return found == alive.rend() ? nullptr : *found;
  }

  World& world_;
  Stage& stage_;
  Gateways& gateways_;
  StepId id_;
  const Step& step_;
  GatewayId gateway_;
};

}  // namespace

void inject_fault(World& world, Gateways& gateways, StepId id) {
  Injection{world, gateways, id}.run();
}

}  // namespace sandglass
