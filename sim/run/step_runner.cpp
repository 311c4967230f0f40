#include "sim/run/step_runner.hpp"

#include <algorithm>

#include "sim/services/injection.hpp"

namespace sandglass {

/// Counts a step as ended when its task returns, or is unwound by a crash.
class StepRunner::Ticket {
 public:
  Ticket(StepRunner& steps, Queue* queue, size_t place) : step_runner_(steps), queue_(queue), place_(place) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  ~Ticket() {
    Runtime& runtime = step_runner_.world_.runtime;
    if (--step_runner_.unfinished_ == 0) step_runner_.all_finished_.wake_all(runtime);
    if (queue_ == nullptr) return;
    queue_->ended[place_] = true;
    while (queue_->first_unended < queue_->ended.size() && queue_->ended[queue_->first_unended]) {
      ++queue_->first_unended;
    }
    queue_->waiters.wake_all(runtime);
  }

 private:
  StepRunner& step_runner_;
  Queue* queue_;
  size_t place_;
};

StepRunner::StepRunner(World& world, Gateways& gateways)
    : world_(world), run_(world.run), gateways_(gateways), queues_(run_.trace.threads.size()) {
  run_.triggers.on_trigger = [this](StepId id) { fire_trigger(id); };
}

void StepRunner::play() {
  start_implied_gateways();
  const std::vector<Step>& steps = run_.scenario.steps;
  for (size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].when) continue;
    if (steps[index].at > run_.kernel.now()) run_.kernel.sleep(steps[index].at - run_.kernel.now());
    gateways_.record_stuck();
    launch(StepId{index});
  }
  do {
    wait_for_steps();
  } while (wait_for_trigger());
  run_.triggers.give_up();
}

void StepRunner::fire_trigger(StepId id) {
  trigger_fired_.wake_all(world_.runtime);
  const GatewayId acting = run_.kernel.context().gateway;
  if (acting && run_.scenario.steps[id.index()].action == Action::Suspend)
    world_.runtime.report_next_point(acting);
  const std::optional<Duration> delay = run_.scenario.steps[id.index()].after;
  if (!delay) return launch(id);
  ++unfinished_;
  const auto launch_later = [this, id] {
    const Ticket ticket{*this, nullptr, 0};
    launch(id);
  };
  run_.kernel.spawn(Kernel::world, launch_later, *delay);
}

// With no work left, a timer can still fire a trigger: a lease lapses, and its orphan is adopted and
// reaped.
bool StepRunner::wait_for_trigger() {
  const Settings& settings = run_.settings;
  const Duration timers = 3 * settings.lease + std::max(settings.idle_life(), settings.lifetime) + 5min;
  const auto deadline = run_.triggers.last_deadline(std::min<Duration>(timers, 48h));
  return deadline &&
         trigger_fired_.wait(world_.runtime, {.timeout = *deadline - run_.kernel.now(), .exact = true});
}

// A gateway is running from the beginning unless its first start, crash or shutdown is a start.
void StepRunner::start_implied_gateways() {
  const std::vector<Step>& steps = run_.scenario.steps;
  for (size_t gateway = 0; gateway < run_.trace.gateways.size(); ++gateway) {
    const auto first = std::ranges::find_if(steps, [&](const Step& step) {
      return (step.action == Action::Start || step.action == Action::Crash ||
              step.action == Action::Shutdown) &&
             step.on == run_.trace.gateways[gateway];
    });
    if (first == steps.end() || first->action != Action::Start) gateways_.start(GatewayId{gateway});
  }
}

void StepRunner::launch(StepId id) {
  const Step& step = run_.scenario.steps[id.index()];
  const Action action = step.action;
  const GatewayId gateway = run_.gateway_of(id);
  if (action == Action::Start) gateways_.deploy(gateway, step);
  // Begun here, so that a turn with the same time finds its gateway starting, whichever is listed first.
  if (action == Action::Start && !step.when && gateways_.state(gateway) != GatewayState::Stopping)
    return gateways_.start(gateway);

  ++unfinished_;
  if (is_work(action)) {
    Queue& queue = queues_[run_.thread_of(id).index()];
    queue.last_gateway = gateway;
    const auto place = static_cast<uint32_t>(queue.ended.size());
    if (!step.beside) queue.ended.push_back(false);
    run_.kernel.spawn(Kernel::world, [this, id, place] { run_work(id, place); });
    return;
  }
  run_.kernel.spawn(Kernel::world, [this, id, action] {
    const Ticket ticket{*this, nullptr, 0};
    if (action == Action::Start) return gateways_.start(run_.gateway_of(id));
    if (action == Action::Resume) return run_.triggers.resume(run_.gateway_of(id));
    run_.recorder.beat({Beat::Kind::InjectsFault, id.value()});
    fault_of(action).inject({world_, gateways_, id});
  });
}

void StepRunner::run_work(StepId id, size_t place) {
  const Job job{run_.scenario.steps[id.index()], id, run_.thread_of(id)};
  Queue& queue = queues_[job.thread.index()];
  const Ticket ticket{*this, job.step.beside ? nullptr : &queue, place};
  const bool in_turn = job.step.queued || !info(job.step.action).takes(Field::Queued);
  while (in_turn && queue.first_unended < place) queue.waiters.wait(world_.runtime, {});

  GatewayLife* life = gateways_.enter(run_.gateway_of(id));
  if (life == nullptr) {
    run_.recorder.record(event::Skipped{id, run_.recorder.text("its gateway is not running")});
    return;
  }
  life->app->serve(job);
}

// A provider may hang, so this gives up once no caller has got anywhere for longer than any step explains.
void StepRunner::wait_for_steps() {
  Duration patience = 30min;
  for (const Step& step : run_.scenario.steps) {
    const Duration lasts = is_fault(step.action) ? step.lasts.value_or(0s) : 0s;
    patience = std::max(patience, 30min + lasts + step.takes.value_or(0s) + step.after.value_or(0s));
  }
  const std::vector<Event>& events = run_.trace.events;
  while (unfinished_ > 0) {
    const auto seen = std::ssize(events);
    constexpr int looks = 6;
    for (int look = 0; look < looks; ++look) {
      if (all_finished_.wait(world_.runtime, {.timeout = patience / looks, .exact = true})) return;
      gateways_.record_stuck();
    }
    if (std::none_of(events.begin() + seen, events.end(),
                     [](const Event& event) { return event.as<event::MethodEnded>() != nullptr; })) {
      break;
    }
  }
}

}  // namespace sandglass
