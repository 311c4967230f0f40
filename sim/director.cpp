#include "sim/director.hpp"

#include <algorithm>

#include "sim/faults.hpp"
#include "sim/workloads/workloads.hpp"

namespace sandglass {

/// Counts a step as ended when its task returns, or is unwound by a crash.
class Director::Ticket {
 public:
  Ticket(Director& director, Queue* queue, size_t place)
      : director_(director), queue_(queue), place_(place) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  ~Ticket() {
    Runtime& runtime = director_.world_.runtime;
    if (--director_.unfinished_ == 0) director_.all_finished_.wake_all(runtime);
    if (queue_ == nullptr) return;
    queue_->ended[place_] = true;
    while (queue_->first_unended < queue_->ended.size() && queue_->ended[queue_->first_unended]) {
      ++queue_->first_unended;
    }
    queue_->waiters.wake_all(runtime);
  }

 private:
  Director& director_;
  Queue* queue_;
  size_t place_;
};

Director::Director(World& world, Gateways& gateways)
    : world_(world), stage_(world.stage), gateways_(gateways), queues_(stage_.trace.threads.size()) {
  stage_.cues.on_cue = [this](StepId id) { take_cue(id); };
}

void Director::play() {
  start_implied_gateways();
  const std::vector<Step>& steps = stage_.scenario.steps;
  for (size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].when) continue;
    if (steps[index].at > stage_.kernel.now()) stage_.kernel.sleep(steps[index].at - stage_.kernel.now());
    launch(StepId{index});
  }
  do {
    wait_for_steps();
  } while (wait_for_cue());
  stage_.cues.give_up();
}

void Director::take_cue(StepId id) {
  cue_taken_.wake_all(world_.runtime);
  const GatewayId acting = stage_.kernel.context().gateway;
  if (acting && stage_.scenario.steps[id.index()].action == Action::Suspend)
    world_.runtime.report_next_point(acting);
  const std::optional<Duration> delay = stage_.scenario.steps[id.index()].after;
  if (!delay) return launch(id);
  ++unfinished_;
  const auto launch_later = [this, id] {
    const Ticket ticket{*this, nullptr, 0};
    launch(id);
  };
  stage_.kernel.spawn(Kernel::world, launch_later, *delay);
}

// With no work left, a moment can still come from a timer: a lease lapses, and its orphan is adopted and
// reaped.
bool Director::wait_for_cue() {
  const Settings& settings = stage_.settings;
  const Duration timers = 3 * settings.lease + std::max(settings.idle_timeout, settings.lifetime) + 5min;
  const auto deadline = stage_.cues.last_deadline(std::min<Duration>(timers, 48h));
  return deadline &&
         cue_taken_.wait(world_.runtime, {.timeout = *deadline - stage_.kernel.now(), .exact = true});
}

// A gateway is running from the beginning unless its first start, crash or shutdown is a start.
void Director::start_implied_gateways() {
  const std::vector<Step>& steps = stage_.scenario.steps;
  for (size_t gateway = 0; gateway < stage_.trace.gateways.size(); ++gateway) {
    const auto first = std::ranges::find_if(steps, [&](const Step& step) {
      return (step.action == Action::Start || step.action == Action::Crash ||
              step.action == Action::Shutdown) &&
             step.on == stage_.trace.gateways[gateway];
    });
    if (first == steps.end() || first->action != Action::Start) gateways_.start(GatewayId{gateway});
  }
}

void Director::launch(StepId id) {
  const Step& step = stage_.scenario.steps[id.index()];
  const Action action = step.action;
  const GatewayId gateway = stage_.gateway_of(id);
  // Begun here, so that a turn with the same time finds its gateway starting, whichever is listed first.
  if (action == Action::Start && !step.when && gateways_.state(gateway) != GatewayState::Stopping)
    return gateways_.start(gateway);

  ++unfinished_;
  if (is_work(action)) {
    Queue& queue = queues_[stage_.thread_of(id).index()];
    queue.last_gateway = gateway;
    queue.ended.push_back(false);
    const auto place = static_cast<uint32_t>(queue.ended.size() - 1);
    stage_.kernel.spawn(Kernel::world, [this, id, place] { run_work(id, place); });
    return;
  }
  stage_.kernel.spawn(Kernel::world, [this, id, action] {
    const Ticket ticket{*this, nullptr, 0};
    if (action == Action::Start) return gateways_.start(stage_.gateway_of(id));
    if (action == Action::Resume) return stage_.cues.resume(stage_.gateway_of(id));
    inject_fault(world_, gateways_, id);
  });
}

void Director::run_work(StepId id, size_t place) {
  const Job job{stage_.scenario.steps[id.index()], id, stage_.thread_of(id)};
  Queue& queue = queues_[job.thread.index()];
  const Ticket ticket{*this, &queue, place};
  const bool in_turn = job.step.queued || job.step.action == Action::Execute;
  while (in_turn && queue.first_unended < place) queue.waiters.wait(world_.runtime, {});

  GatewayLife* life = gateways_.enter(stage_.gateway_of(id));
  if (life == nullptr) {
    stage_.recorder.record(event::Skipped{id, stage_.recorder.text("its gateway is not running")});
    return;
  }
  switch (job.step.action) {
    case Action::Upload: run_upload(world_, *life, job); break;
    case Action::Download: run_download(world_, *life, job); break;
    case Action::Execute: run_code_task(world_, *life, job); break;
    default: run_turn(world_, *life, job);
  }
}

// A provider may hang, so this gives up once no caller has got anywhere for longer than any step explains.
void Director::wait_for_steps() {
  Duration patience = 30min;
  for (const Step& step : stage_.scenario.steps) {
    const Duration lasts = is_fault(step.action) ? step.lasts.value_or(0s) : 0s;
    patience = std::max(patience, 30min + lasts + step.takes.value_or(0s) + step.after.value_or(0s));
  }
  const std::vector<Event>& events = stage_.trace.events;
  while (unfinished_ > 0) {
    const auto seen = std::ssize(events);
    if (all_finished_.wait(world_.runtime, {.timeout = patience, .exact = true})) break;
    if (std::none_of(events.begin() + seen, events.end(),
                     [](const Event& event) { return event.as<event::MethodEnded>() != nullptr; })) {
      break;
    }
  }
}

}  // namespace sandglass
