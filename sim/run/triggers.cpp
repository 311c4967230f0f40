#include "sim/run/triggers.hpp"

#include <algorithm>
#include <utility>

namespace sandglass {

Triggers::Triggers(Kernel& kernel, const Scenario& scenario, Trace& trace, Recorder& recorder,
                   const RunOptions& options)
    : kernel_(kernel),
      trace_(trace),
      recorder_(recorder),
      reader_(trace),
      record_points_(options.record_points) {
  if (options.priorities != nullptr) scheduler_.emplace(kernel, trace, *options.priorities);
  for (size_t index = 0; index < scenario.steps.size(); ++index) {
    const Step& step = scenario.steps[index];
    if (!step.when) continue;
    waiting_.push_back({StepId{index}, &step});
    watches_functions_ |= step.when->moment == TriggerEvent::Enters;
  }
  review_watch();
  if (!waiting_.empty()) recorder.listen([this](const Event& event) { read(event); });
}

void Triggers::record_point(TriggerEvent moment, Service service, uint64_t subject) {
  recorder_.point(moment, service, subject);
  if (scheduler_) scheduler_->give_way();
}

void Triggers::before_call(Service service, std::string_view operation, std::string_view subject,
                           std::string_view sandbox) {
  if (record_points_) record_point(TriggerEvent::Calls, service, hash_text(subject));
  if (waiting_.empty() && suspensions_.empty()) return;
  pass_point(
      {TriggerEvent::Calls, kernel_.context().gateway, thread_of(sandbox), name_of(service), operation});
}

void Triggers::before_lock() {
  if (record_points_) record_point(TriggerEvent::Locks, {}, 0);
  if (waiting_.empty() && suspensions_.empty()) return;
  pass_point({TriggerEvent::Locks, kernel_.context().gateway, thread_of({})});
}

void Triggers::before_function(std::string_view place) {
  pass_point({TriggerEvent::Enters, kernel_.context().gateway, thread_of({}), {}, place});
}

bool Triggers::holds_between_statements() const {
  return std::ranges::any_of(suspensions_, &Suspension::is_between_statements);
}

// A guest reports each lock operation while points are watched, which is slow.
void Triggers::review_watch() {
  watches_points_ =
      record_points_ || !suspensions_.empty() || std::ranges::any_of(waiting_, [](const Waiting& waiting) {
        return waiting.step->when->moment == TriggerEvent::Calls ||
               waiting.step->when->moment == TriggerEvent::Locks;
      });
}

template <class Which>
void Triggers::resume_if(Which which) {
  std::erase_if(suspensions_, [&](const Suspension& suspension) {
    if (which(suspension) && suspension.struck) kernel_.unpark(suspension.task);
    return which(suspension);
  });
  review_watch();
}

void Triggers::resume(StepId step) {
  resume_if([&](const Suspension& suspension) { return suspension.step == step; });
}

void Triggers::resume(GatewayId gateway) {
  resume_if([&](const Suspension& suspension) { return !gateway || suspension.gateway == gateway; });
}

std::optional<Time> Triggers::last_deadline(Duration patience) const {
  std::optional<Time> last;
  for (const Waiting& waiting : waiting_) {
    const Step& step = *waiting.step;
    const Time deadline = step.within ? step.at + *step.within : std::max(step.at, kernel_.now()) + patience;
    if (deadline > last.value_or(kernel_.now())) last = deadline;
  }
  return last;
}

void Triggers::give_up() {
  for (const Waiting& waiting : std::exchange(waiting_, {})) recorder_.record(event::NeverCame{waiting.id});
  trace_.points_in_steps = trace_.points.size();
  resume(GatewayId{});
}

void Triggers::stop_recording_points() {
  record_points_ = false;
  review_watch();
}

void Triggers::read(const Event& event) {
  if (waiting_.empty()) return;
  if (const auto occurrence = reader_.read(event)) notice(*occurrence);
}

bool Triggers::notice(const Occurrence& occurrence) {
  const Time now = kernel_.now();
  bool any = false;
  // Steps are in order of time.
  for (auto waiting = waiting_.begin(); waiting != waiting_.end() && waiting->step->at <= now;) {
    const Step& step = *waiting->step;
    const bool in_time = !step.within || now <= step.at + *step.within;
    if (!in_time || !matches(*step.when, occurrence) || ++waiting->seen < step.when->nth) {
      ++waiting;
      continue;
    }
    if (step.action == Action::Suspend)
      suspensions_.push_back(
          {waiting->id, kernel_.current_task(), occurrence.gateway, !step.when->statement.empty()});
    on_trigger(waiting->id);
    waiting = waiting_.erase(waiting);
    any = true;
  }
  if (any) review_watch();
  return any;
}

bool Triggers::matches(const Trigger& trigger, const Occurrence& occurrence) const {
  if (trigger.moment != occurrence.moment ||
      (!trigger.on.empty() && trigger.on != trace_.name(occurrence.gateway)))
    return false;
  if (!trigger.thread.empty() &&
      (!occurrence.thread || trigger.thread != trace_.threads[occurrence.thread.index()].name))
    return false;
  if (trigger.moment == TriggerEvent::Enters) return trigger.place() == occurrence.name;
  return trigger.call.empty() || trigger.call == occurrence.service || trigger.call == occurrence.name;
}

void Triggers::pass_point(const Occurrence& occurrence) {
  // The step that waited for this event goes first.
  if (notice(occurrence)) kernel_.sleep(0s);
  const TaskId task = kernel_.current_task();
  while (true) {
    const auto held = std::ranges::find(suspensions_, task, &Suspension::task);
    if (held == suspensions_.end()) return;
    if (!std::exchange(held->struck, true)) recorder_.record(event::FaultStruck{Action::Suspend, held->step});
    kernel_.park({});
  }
}

ThreadId Triggers::thread_of(std::string_view sandbox) const {
  return waiting_.empty() ? ThreadId{} : reader_.thread_of(sandbox, kernel_.context().caller);
}

Step step_at_point(const std::vector<Point>& points, size_t index, const std::vector<std::string>& gateways) {
  const Point& point = points[index];
  Trigger trigger{.moment = point.moment, .on = point.gateway ? gateways[point.gateway.index()] : ""};
  for (size_t earlier = index; earlier-- > 0 && points[earlier].at == point.at;) {
    if (points[earlier].moment == point.moment &&
        (!point.gateway || points[earlier].gateway == point.gateway))
      ++trigger.nth;
  }
  return {.at = point.at, .when = std::move(trigger)};
}

}  // namespace sandglass
