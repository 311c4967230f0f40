#include "sim/run/gateways.hpp"
#include "model/basics/errors.hpp"

namespace sandglass {

/// How long a supervisor waits before it starts a gateway again that could not start.
constexpr Duration restart_delay = 10s;

Gateways::Gateways(World& world, ProviderFactory& factory)
    : world_(world),
      run_(world.run),
      factory_(factory),
      latest_(run_.trace.gateways.size()),
      deployed_(latest_.size(), &run_.scenario) {}

void Gateways::deploy(GatewayId gateway, const Step& start) {
  deployed_[gateway.index()] = &run_.scenario;
  if (start.config.empty() && start.tree.empty()) return;
  Scenario& own = variants_.emplace_back(run_.scenario);
  for (const auto& [key, value] : start.config) own.config[key] = value;
  own.runs_base |= start.tree == "base";
  deployed_[gateway.index()] = &own;
}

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
  GatewayLife& life = lives_.emplace_back(GatewayLife{gateway, run_.kernel.new_process()});
  latest_[gateway.index()] = &life;
  life.scenario = deployed_[gateway.index()];
  change(life, GatewayState::Starting);
  spawn_in(life, [this, &life] {
    life.app = run_.scenario.provider->application->callers.make_app(world_, life);
    if (try_to_start(life)) return change(life, GatewayState::Up);
    end(life, GatewayState::Crashed);
    run_.kernel.spawn(
        Kernel::world, [this, &life] { start(life.gateway); }, restart_delay);
  });
}

bool Gateways::try_to_start(GatewayLife& life) {
  try {
    life.app->start(factory_);
    return true;
  } catch (const StartFailure&) {
    if (std::ranges::none_of(run_.trace.events,
                             [](const Event& event) { return event.as<event::FaultStruck>() != nullptr; }))
      throw;
    return false;
  }
}

void Gateways::crash(GatewayId gateway) {
  if (GatewayLife* life = running(gateway)) end(*life, GatewayState::Crashed);
}

void Gateways::shut_down(GatewayId gateway, const Step& step) {
  wait_while(gateway, GatewayState::Starting);
  if (state(gateway) == GatewayState::Up) {
    GatewayLife& life = *running(gateway);
    life.shutdown = &step;
    change(life, GatewayState::Stopping);
    spawn_in(life, [this, &life] {
      life.app->shut_down();
      // The server drains its requests, and Python joins its executors, but neither waits for daemon threads.
      while (life.callers > 0 && !life.exits_at_once) life.drained.wait(world_.runtime, {});
      end(life, GatewayState::Exited);
    });
  }
  wait_while(gateway, GatewayState::Stopping);
}

GatewayLife* Gateways::enter(GatewayId gateway) {
  wait_while(gateway, GatewayState::Starting);
  if (state(gateway) != GatewayState::Up) return nullptr;
  GatewayLife* life = running(gateway);
  run_.kernel.context().gateway = gateway;
  run_.kernel.move_to(life->process);
  return life->state == GatewayState::Up ? life : nullptr;
}

void Gateways::record_waits(ProcessId only) {
  Recorder& recorder = run_.recorder;
  for (const Kernel::Blocked& blocked : run_.kernel.blocked()) {
    if (only && blocked.process != only) continue;
    const TaskContext& context = run_.kernel.context_of(blocked.task);
    const Event waiter{{}, context.gateway, blocked.task, context.caller, recorder.stack_of(blocked.task),
                       {}};
    recorder.record_as(waiter,
                       event::Waiting{blocked.wait.holder, recorder.text(blocked.wait.what), blocked.since});
  }
}

void Gateways::record_stuck(Duration for_at_least) {
  const Time now = run_.kernel.now();
  for (size_t index = callers_ended_; index < run_.planned_requests.size(); ++index) {
    const PlannedRequest& request = run_.planned_requests[index];
    if (index == callers_ended_ && !request.task) ++callers_ended_;
    const Time since = request.method_began + request.command_time;
    if ((request.methods_in_flight == 0 && !request.is_in_get) || !request.task ||
        request.life->state != GatewayState::Up || now - since < for_at_least)
      continue;
    const Event caller{
        {}, request.life->gateway, request.task, CallerId{index}, run_.recorder.stack_of(request.task), {}};
    run_.recorder.record_as(caller, event::Stuck{since});
  }
}

void Gateways::record_dead_jobs() {
  // Until then, someone may have been about to ask.
  constexpr Duration time_to_ask = 30s;
  Recorder& recorder = run_.recorder;
  for (const DeadJob& job : factory_.dead_jobs()) {
    const auto life = std::find_if(lives_.rbegin(), lives_.rend(), [&](const GatewayLife& each) {
      return run_.trace.name(each.gateway) == job.gateway && each.began <= job.at;
    });
    const bool is_a_servers = life == lives_.rend();
    const Time end = is_a_servers ? run_.kernel.now() : std::min(life->left_service, run_.kernel.now());
    if (end - job.at < time_to_ask) continue;
    recorder.record_as({{},
                        is_a_servers ? GatewayId{} : life->gateway,
                        run_.kernel.current_task(),
                        {},
                        run_.trace.add_stack(job.stack),
                        {}},
                       event::ThreadDied{recorder.text(job.name),
                                         recorder.text(job.error + ", at " + format_clock(job.at))});
  }
}

void Gateways::wait_while(GatewayId gateway, GatewayState passing) {
  while (state(gateway) == passing) watchers_.wait(world_.runtime, {});
}

void Gateways::spawn_in(GatewayLife& life, std::function<void()> body) {
  const TaskId task = run_.kernel.spawn(life.process, std::move(body));
  run_.kernel.context_of(task).gateway = life.gateway;
}

void Gateways::change(GatewayLife& life, GatewayState state) {
  life.state = state;
  if (state == GatewayState::Starting) life.began = run_.kernel.now();
  if (state > GatewayState::Up) life.left_service = std::min(life.left_service, run_.kernel.now());
  Event origin = run_.recorder.origin(WithStack::No);
  origin.gateway = life.gateway;
  run_.recorder.record_as(origin, event::GatewayChanged{state});
  watchers_.wake_all(world_.runtime);
}

void Gateways::end(GatewayLife& life, GatewayState state) {
  // The end of a process would otherwise wipe out the evidence of a deadlock in it.
  record_waits(life.process);
  run_.kernel.kill(life.process);
  for (const auto& fake : world_.fakes) fake->gateway_ended(life.gateway);
  change(life, state);
}

}  // namespace sandglass
