#include "sim/gateways.hpp"

namespace sandglass {

Gateways::Gateways(World& world, ProviderFactory& factory)
    : world_(world), stage_(world.stage), factory_(factory), latest_(stage_.trace.gateways.size()) {}

GatewayState Gateways::state(GatewayId gateway) const {
  const GatewayLife* life = latest_[gateway.index()];
  return life == nullptr ? GatewayState::Down : life->state;
}

GatewayLife* Gateways::running(GatewayId gateway) {
  const GatewayState now = state(gateway);
  const bool runs = now == GatewayState::Starting || now == GatewayState::Up || now == GatewayState::Stopping;
  return runs ? latest_[gateway.index()] : nullptr;
}

void Gateways::start(GatewayId gateway) {
  wait_while(gateway, GatewayState::Stopping);
  if (running(gateway) != nullptr) return;
  GatewayLife& life = lives_.emplace_back(GatewayLife{gateway, stage_.kernel.new_process()});
  latest_[gateway.index()] = &life;
  change(life, GatewayState::Starting);
  spawn_in(life, [this, &life] {
    const Scenario& scenario = stage_.scenario;
    const std::string_view name = stage_.trace.name(life.gateway);
    if (scenario.provider->application == Application::RagFlow) {
      life.code_provider = factory_.make_code_provider(world_.services, scenario, name);
    } else {
      life.sandbox_provider = factory_.make_sandbox_provider(world_.services, scenario, name);
      life.sandbox_provider->start();
    }
    change(life, GatewayState::Up);
  });
}

void Gateways::crash(GatewayId gateway) {
  if (GatewayLife* life = running(gateway)) end(*life, GatewayState::Crashed);
}

void Gateways::shut_down(GatewayId gateway) {
  wait_while(gateway, GatewayState::Starting);
  if (state(gateway) == GatewayState::Up) {
    GatewayLife& life = *running(gateway);
    change(life, GatewayState::Stopping);
    spawn_in(life, [this, &life] {
      if (life.sandbox_provider) life.sandbox_provider->shutdown();
      // The server drains its requests, and Python joins its executors, but neither waits for daemon threads.
      while (life.callers > 0) life.drained.wait(world_.runtime, {});
      end(life, GatewayState::Exited);
    });
  }
  wait_while(gateway, GatewayState::Stopping);
}

GatewayLife* Gateways::enter(GatewayId gateway) {
  wait_while(gateway, GatewayState::Starting);
  if (state(gateway) != GatewayState::Up) return nullptr;
  GatewayLife* life = running(gateway);
  stage_.kernel.context().gateway = gateway;
  stage_.kernel.move_to(life->process);
  return life->state == GatewayState::Up ? life : nullptr;
}

void Gateways::record_waits(ProcessId only) {
  Recorder& recorder = stage_.recorder;
  for (const Kernel::Blocked& blocked : stage_.kernel.blocked()) {
    if (only && blocked.process != only) continue;
    const TaskContext& context = stage_.kernel.context_of(blocked.task);
    const Event waiter{{}, context.gateway, blocked.task, context.caller, recorder.stack_of(blocked.task),
                       {}};
    recorder.record_as(waiter,
                       event::Waiting{blocked.wait.holder, recorder.text(blocked.wait.what), blocked.since});
  }
}

void Gateways::wait_while(GatewayId gateway, GatewayState passing) {
  while (state(gateway) == passing) watchers_.wait(world_.runtime, {});
}

void Gateways::spawn_in(GatewayLife& life, std::function<void()> body) {
  const TaskId task = stage_.kernel.spawn(life.process, std::move(body));
  stage_.kernel.context_of(task).gateway = life.gateway;
}

void Gateways::change(GatewayLife& life, GatewayState state) {
  life.state = state;
  Event origin = stage_.recorder.origin(WithStack::No);
  origin.gateway = life.gateway;
  stage_.recorder.record_as(origin, event::GatewayChanged{state});
  watchers_.wake_all(world_.runtime);
}

void Gateways::end(GatewayLife& life, GatewayState state) {
  // The end of a process would otherwise wipe out the evidence of a deadlock in it.
  record_waits(life.process);
  stage_.kernel.kill(life.process);
  world_.file_locks.release_all(life.gateway);
  change(life, state);
}

}  // namespace sandglass
