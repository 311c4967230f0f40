#include "sim/cues.hpp"

#include <algorithm>
#include <utility>

namespace sandglass {

Cues::Cues(Kernel& kernel, const Scenario& scenario, Trace& trace, Recorder& recorder, bool record_points)
    : kernel_(kernel), trace_(trace), recorder_(recorder), moments_(trace), record_points_(record_points) {
  for (size_t index = 0; index < scenario.steps.size(); ++index) {
    const Step& step = scenario.steps[index];
    if (!step.when) continue;
    waiting_.push_back({StepId{index}, &step});
    watches_functions_ |= step.when->moment == Moment::Enters;
  }
  review_watch();
  if (!waiting_.empty()) recorder.listen([this](const Event& event) { read(event); });
}

void Cues::before_call(Service service, std::string_view operation, std::string_view subject) {
  if (record_points_) recorder_.point(Moment::Calls, service, hash_text(subject));
  if (waiting_.empty() && suspensions_.empty()) return;
  pass_point({Moment::Calls, kernel_.context().gateway, thread_of(subject), name_of(service), operation});
}

void Cues::before_lock() {
  if (record_points_) recorder_.point(Moment::Locks, {}, 0);
  if (waiting_.empty() && suspensions_.empty()) return;
  pass_point({Moment::Locks, kernel_.context().gateway, thread_of({})});
}

void Cues::before_function(std::string_view function) {
  pass_point({Moment::Enters, kernel_.context().gateway, thread_of({}), {}, function});
}

// A guest reports each lock operation while points are watched, which is slow.
void Cues::review_watch() {
  watches_points_ =
      record_points_ || !suspensions_.empty() || std::ranges::any_of(waiting_, [](const Waiting& waiting) {
        return waiting.step->when->moment == Moment::Calls || waiting.step->when->moment == Moment::Locks;
      });
}

template <class Which>
void Cues::resume_if(Which which) {
  std::erase_if(suspensions_, [&](const Suspension& suspension) {
    if (which(suspension) && suspension.struck) kernel_.unpark(suspension.task);
    return which(suspension);
  });
  review_watch();
}

void Cues::resume(StepId step) {
  resume_if([&](const Suspension& suspension) { return suspension.step == step; });
}

void Cues::resume(GatewayId gateway) {
  resume_if([&](const Suspension& suspension) { return !gateway || suspension.gateway == gateway; });
}

std::optional<Time> Cues::last_deadline(Duration patience) const {
  std::optional<Time> last;
  for (const Waiting& waiting : waiting_) {
    const Step& step = *waiting.step;
    const Time deadline = step.within ? step.at + *step.within : std::max(step.at, kernel_.now()) + patience;
    if (deadline > last.value_or(kernel_.now())) last = deadline;
  }
  return last;
}

void Cues::give_up() {
  for (const Waiting& waiting : std::exchange(waiting_, {})) recorder_.record(event::NeverCame{waiting.id});
  trace_.points_in_steps = trace_.points.size();
  resume(GatewayId{});
}

void Cues::stop_recording_points() {
  record_points_ = false;
  review_watch();
}

void Cues::read(const Event& event) {
  if (waiting_.empty()) return;
  if (const auto occasion = moments_.read(event)) notice(*occasion);
}

bool Cues::notice(const Occasion& occasion) {
  const Time now = kernel_.now();
  bool any = false;
  // Steps are in order of time.
  for (auto waiting = waiting_.begin(); waiting != waiting_.end() && waiting->step->at <= now;) {
    const Step& step = *waiting->step;
    const bool in_time = !step.within || now <= step.at + *step.within;
    if (!in_time || !matches(*step.when, occasion) || ++waiting->seen < step.when->nth) {
      ++waiting;
      continue;
    }
    if (step.action == Action::Suspend)
      suspensions_.push_back({waiting->id, kernel_.current_task(), occasion.gateway});
    on_cue(waiting->id);
    waiting = waiting_.erase(waiting);
    any = true;
  }
  if (any) review_watch();
  return any;
}

bool Cues::matches(const Cue& cue, const Occasion& occasion) const {
  if (cue.moment != occasion.moment || (!cue.on.empty() && cue.on != trace_.name(occasion.gateway)))
    return false;
  if (!cue.thread.empty() && (!occasion.thread || cue.thread != trace_.threads[occasion.thread.index()].name))
    return false;
  if (cue.moment == Moment::Enters) return cue.function == occasion.name;
  return cue.call.empty() || cue.call == occasion.service || cue.call == occasion.name;
}

void Cues::pass_point(const Occasion& occasion) {
  // The step that waited for this moment goes first.
  if (notice(occasion)) kernel_.sleep(0s);
  const TaskId task = kernel_.current_task();
  while (true) {
    const auto held = std::ranges::find(suspensions_, task, &Suspension::task);
    if (held == suspensions_.end()) return;
    if (!std::exchange(held->struck, true)) recorder_.record(event::FaultStruck{Action::Suspend, held->step});
    kernel_.park({});
  }
}

ThreadId Cues::thread_of(std::string_view key_or_name) const {
  return waiting_.empty() ? ThreadId{} : moments_.thread_of(key_or_name, kernel_.context().caller);
}

}  // namespace sandglass
