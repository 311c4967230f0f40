#include "scenarios/search/injection_points.hpp"

#include <algorithm>
#include <utility>

#include "model/basics/hash.hpp"
#include "scenarios/search/odds.hpp"
#include "sim/run/trigger_reader.hpp"

namespace sandglass {
namespace {

/// A task that has been silent for this long has slept, and begins something new.
constexpr Duration longest_pause = 900ms;
constexpr uint64_t no_subject = hash_text({});

uint8_t state_of(const Ledger& ledger, ThreadId thread, const Point& point) {
  enum : uint8_t {
    HeldHere = 1,
    HeldElsewhere = 2,
    WasHere = 4,
    LastElsewhere = 8,
    Gone = 16,
    Stopping = 32
  };
  uint8_t state = 0;
  const Hold* last = nullptr;
  for (const Hold& hold : ledger.holds) {
    const CallerRecord& holder = ledger[hold.caller];
    if (holder.thread != thread || !before(hold.began, point.next_event)) continue;
    const bool here = holder.gateway == point.gateway;
    if (!before(hold.ended, point.next_event)) state |= here ? HeldHere : HeldElsewhere;
    state = here ? (state | WasHere) & ~LastElsewhere : state | LastElsewhere;
    last = &hold;
  }
  if (last == nullptr) return state;
  const IncarnationRecord& sandbox = ledger[last->incarnation];
  if (before(sandbox.ended, point.next_event)) return state | Gone;
  return before(sandbox.first_stop, point.next_event) ? state | Stopping : state;
}

/// Of the gateway's own sandboxes, those that nobody holds.
int64_t idle_at(const Ledger& ledger, const Point& point) {
  const auto is_idle = [&](const IncarnationRecord& sandbox) {
    const auto is_on_it = [&](const Hold& hold) {
      return &ledger[hold.incarnation] == &sandbox && hold.covers(point.next_event);
    };
    return before(sandbox.created, point.next_event) && !before(sandbox.ended, point.next_event) &&
           ledger.trace[sandbox.created].gateway == point.gateway &&
           std::ranges::none_of(ledger.holds, is_on_it);
  };
  return std::ranges::count_if(ledger.incarnations, is_idle);
}

/// Reads a run's points and events, in the order in which they came.
class PointFinder {
 public:
  explicit PointFinder(const Ledger& ledger) : ledger_(ledger), trace_(ledger.trace), reader_(trace_) {
    injection_points_.reserve(trace_.points.size() / 2);
  }

  std::vector<InjectionPoint> run() && {
    for (size_t index = 0; index < trace_.points.size(); ++index) {
      const Point& point = trace_.points[index];
      read_events_before(point.next_event.index());
      Task& task = task_of(point.task);
      const Duration silence = point.at - std::exchange(task.last_seen, point.at);
      if (std::exchange(task.in_call, false)) injection_points_[*task.call].lasts = silence;
      if (silence >= longest_pause) task.last_outcome = 0;
      if (point.moment == TriggerEvent::Calls) open(task, index);
    }
    // The last calls' effects are still to come.
    read_events_before(std::min(trace_.events.size(), ledger_.audit.index()));
    std::vector<const InjectionPoint*> last_by_thread(trace_.threads.size());
    for (InjectionPoint& target : injection_points_) {
      const Point& point = trace_.points[target.point];
      target.state = state_of(ledger_, target.thread, point);
      if (target.is_stop() && (trace_.declared.pooled || !target.thread))
        target.idle = idle_at(ledger_, point);
      if (!target.thread || target.weight == 1) continue;
      const InjectionPoint* last = std::exchange(last_by_thread[target.thread.index()], &target);
      if (last != nullptr && overlap(*last, target)) target.order = mix(last->kind, target.kind);
    }
    return std::move(injection_points_);
  }

 private:
  struct Task {
    std::optional<size_t> call;  ///< its last injection point
    bool in_call = false;
    Time last_seen{};
    uint64_t last_outcome = 0;  ///< zero after a pause
    ThreadId works_for{};
  };

  bool overlap(const InjectionPoint& first, const InjectionPoint& second) const {
    const Point& one = trace_.points[first.point];
    const Point& other = trace_.points[second.point];
    const bool is_same_actor = one.caller ? one.caller == other.caller : one.task == other.task;
    return !is_same_actor && other.at - one.at < first.lasts + longest_pause;
  }

  Task& task_of(TaskId id) {
    if (id.index() >= tasks_.size()) tasks_.resize(2 * id.index() + 16);
    return tasks_[id.index()];
  }

  void read_events_before(size_t end) {
    for (; next_event_ < end; ++next_event_) {
      const Event& event = trace_.events[next_event_];
      const auto occurrence = reader_.read(event);
      if (!event.task) continue;
      Task& task = task_of(event.task);
      if (event.caller) task.works_for = ledger_[event.caller].thread;
      if (occurrence && task.in_call) note_effect(injection_points_[*task.call], *occurrence);
    }
  }

  void note_effect(InjectionPoint& target, const Occurrence& occurrence) {
    target.kind = mix(target.kind, static_cast<uint8_t>(occurrence.moment));
    if (occurrence.moment == TriggerEvent::Released)
      target.weight = std::max(target.weight, odds.weight.release);
    // A pool's sandbox may be nobody's.
    const bool is_stop = occurrence.moment == TriggerEvent::SendsStop;
    if (is_stop) {
      target.slowed_by = Action::SlowStop;
      target.weight = odds.weight.stop;
    }
    if (!occurrence.thread || occurrence.moment < TriggerEvent::Creates) return;
    const bool ends = is_stop || occurrence.moment == TriggerEvent::MarksLease;
    target.weight = std::max(target.weight, ends ? odds.weight.stop : odds.weight.change);
    target.thread = occurrence.thread;
    if (occurrence.moment == TriggerEvent::Creates) {
      target.slowed_by = Action::SlowStart;
      target.weight = std::max(target.weight, odds.weight.release);
      // Who may come while a sandbox starts depends on who is starting it.
      if (const CallerId caller = trace_.points[target.point].caller)
        target.kind = mix(target.kind, static_cast<uint8_t>(ledger_[caller].kind));
    }
    const uint64_t subject = trace_.points[target.point].subject;
    if (subject != no_subject && !thread_of(subject)) subjects_.emplace_back(subject, target.thread);
  }

  void open(Task& task, size_t index) {
    const Point& point = trace_.points[index];
    InjectionPoint target{index, thread_of(point.subject)};
    if (!target.thread)
      target.thread = task.works_for || !task.call ? task.works_for : injection_points_[*task.call].thread;
    target.kind = mix(point.outcome + (task.works_for ? 1 : 0), task.last_outcome);
    const bool is_tick = !task.works_for && task.last_outcome == 0;
    target.is_tick = is_tick;
    if (is_tick || point.subject != no_subject) target.weight = odds.weight.change;
    if (point.service == Service::Database) target.weight = odds.weight.statement;
    task.call = injection_points_.size();
    task.in_call = true;
    task.last_outcome = point.outcome;
    injection_points_.push_back(target);
  }

  /// Whose sandbox the key or name is of, if a call has shown that.
  ThreadId thread_of(uint64_t subject) const {
    const auto known = std::ranges::find(subjects_, subject, &std::pair<uint64_t, ThreadId>::first);
    return known == subjects_.end() ? ThreadId{} : known->second;
  }

  const Ledger& ledger_;
  const Trace& trace_;
  TriggerReader reader_;
  std::vector<InjectionPoint> injection_points_;
  size_t next_event_ = 0;
  std::vector<Task> tasks_;
  std::vector<std::pair<uint64_t, ThreadId>> subjects_;
};

}  // namespace

RecordedRun::RecordedRun(const Ledger& ledger)
    : scenario(ledger.scenario),
      points(ledger.trace.points),
      gateways(ledger.trace.gateways),
      threads(ledger.trace.threads) {
  const std::vector<Event>& events = ledger.trace.events;
  for (const CallerRecord& caller : ledger.callers) {
    const StepId step = events[caller.began.index()].as<event::CallerBegan>()->step;
    callers.push_back(
        {ledger.time_of(caller.began), step ? std::optional{scenario.steps[step.index()]} : std::nullopt});
  }
  for (const Hold& hold : ledger.holds) {
    Caller& holder = callers[hold.caller.index()];
    if (!holder.acquired) holder.acquired = ledger.time_of(hold.began);
    if (hold.ended != open_ended) holder.released = ledger.time_of(hold.ended);
  }
  // They are recorded, in order, when the last step has ended.
  for (size_t index = std::min(events.size(), ledger.faults_over.index()); index-- > 0;) {
    if (const auto* missed = events[index].as<event::NeverCame>())
      scenario.steps.erase(scenario.steps.begin() + missed->step.value());
  }
}

RecordedRun::RecordedRun(const Ledger& ledger, const Scenario& own, std::vector<InjectionPoint> its_calls)
    : RecordedRun(ledger) {
  calls = std::move(its_calls);
  reaches = ledger.trace.reaches;
  scenario.runs_base = own.runs_base;
  scenario.config = own.config;
  scenario.own_settings = own.own_settings;
}

std::vector<InjectionPoint> injection_points_in(const Ledger& ledger) {
  return PointFinder{ledger}.run();
}

InjectionPoint injection_point_at(const Ledger& ledger, size_t index,
                                  const std::vector<InjectionPoint>& calls) {
  const Point& point = ledger.trace.points[index];
  const auto next = std::ranges::lower_bound(calls, index, {}, &InjectionPoint::point);
  if (next != calls.end() && next->point == index) return *next;
  InjectionPoint lock{index, point.caller ? ledger[point.caller].thread : ThreadId{}};
  // A timer's lock is about the sandbox of the call that it goes on to make.
  const auto own = std::find_if(next, calls.end(), [&](const InjectionPoint& call) {
    return ledger.trace.points[call.point].task == point.task;
  });
  if (!lock.thread && own != calls.end()) lock.thread = own->thread;
  lock.state = state_of(ledger, lock.thread, point);
  return lock;
}

}  // namespace sandglass
