#include "scenarios/strategies/openings.hpp"

#include <algorithm>
#include <utility>

#include "model/hash.hpp"
#include "sim/moments.hpp"

namespace sandglass {
namespace {

/// A task that has been silent for this long has slept, and begins something new.
constexpr Duration longest_pause = 900ms;
constexpr uint64_t no_subject = hash_text({});

constexpr int weight_of_a_stop = 20;
constexpr int weight_of_a_release = 8;
/// Also of a timer's first call, and of any look at one sandbox or lease.
constexpr int weight_of_a_change = 3;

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

/// Reads a run's points and events, in the order in which they came.
class Finder {
 public:
  explicit Finder(const Ledger& ledger) : ledger_(ledger), trace_(ledger.trace), moments_(trace_) {
    openings_.reserve(trace_.points.size() / 2);
  }

  std::vector<Opening> run() && {
    for (size_t index = 0; index < trace_.points.size(); ++index) {
      const Point& point = trace_.points[index];
      read_events_before(point.next_event.index());
      Task& task = task_of(point.task);
      const Duration silence = point.at - std::exchange(task.last_seen, point.at);
      if (std::exchange(task.in_call, false)) openings_[*task.call].lasts = silence;
      if (silence >= longest_pause) task.last_outcome = 0;
      if (point.moment == Moment::Calls) open(task, index);
    }
    // The last calls' effects are still to come.
    read_events_before(std::min(trace_.events.size(), ledger_.audit.index()));
    for (Opening& opening : openings_)
      opening.state = state_of(ledger_, opening.thread, trace_.points[opening.point]);
    return std::move(openings_);
  }

 private:
  struct Task {
    std::optional<size_t> call;  ///< its last opening
    bool in_call = false;
    Time last_seen{};
    uint64_t last_outcome = 0;  ///< zero after a pause
    ThreadId works_for{};
  };

  Task& task_of(TaskId id) {
    if (id.index() >= tasks_.size()) tasks_.resize(2 * id.index() + 16);
    return tasks_[id.index()];
  }

  void read_events_before(size_t end) {
    for (; next_event_ < end; ++next_event_) {
      const Event& event = trace_.events[next_event_];
      const auto occasion = moments_.read(event);
      if (!event.task) continue;
      Task& task = task_of(event.task);
      if (event.caller) task.works_for = ledger_[event.caller].thread;
      if (occasion && task.in_call) note_effect(openings_[*task.call], *occasion);
    }
  }

  void note_effect(Opening& opening, const Occasion& occasion) {
    opening.kind = mix(opening.kind, static_cast<uint8_t>(occasion.moment));
    if (occasion.moment == Moment::Released) opening.weight = std::max(opening.weight, weight_of_a_release);
    if (!occasion.thread || occasion.moment < Moment::Creates) return;
    const bool ends = occasion.moment == Moment::SendsStop || occasion.moment == Moment::MarksLease;
    opening.weight = std::max(opening.weight, ends ? weight_of_a_stop : weight_of_a_change);
    opening.thread = occasion.thread;
    const uint64_t subject = trace_.points[opening.point].subject;
    if (subject != no_subject && !thread_of(subject)) subjects_.emplace_back(subject, opening.thread);
  }

  void open(Task& task, size_t index) {
    const Point& point = trace_.points[index];
    Opening opening{index, thread_of(point.subject)};
    if (!opening.thread)
      opening.thread = task.works_for || !task.call ? task.works_for : openings_[*task.call].thread;
    opening.kind = mix(point.outcome + (task.works_for ? 1 : 0), task.last_outcome);
    const bool is_tick = !task.works_for && task.last_outcome == 0;
    if (is_tick || point.subject != no_subject) opening.weight = weight_of_a_change;
    task.call = openings_.size();
    task.in_call = true;
    task.last_outcome = point.outcome;
    openings_.push_back(opening);
  }

  /// Whose sandbox the key or name is of, if a call has shown that.
  ThreadId thread_of(uint64_t subject) const {
    const auto known = std::ranges::find(subjects_, subject, &std::pair<uint64_t, ThreadId>::first);
    return known == subjects_.end() ? ThreadId{} : known->second;
  }

  const Ledger& ledger_;
  const Trace& trace_;
  MomentReader moments_;
  std::vector<Opening> openings_;
  size_t next_event_ = 0;
  std::vector<Task> tasks_;
  std::vector<std::pair<uint64_t, ThreadId>> subjects_;
};

}  // namespace

Played::Played(const Ledger& ledger)
    : scenario(ledger.scenario),
      points(ledger.trace.points),
      gateways(ledger.trace.gateways),
      threads(ledger.trace.threads) {
  const std::vector<Event>& events = ledger.trace.events;
  // They are recorded, in order, when the last step has ended.
  for (size_t index = std::min(events.size(), ledger.faults_over.index()); index-- > 0;) {
    if (const auto* missed = events[index].as<event::NeverCame>())
      scenario.steps.erase(scenario.steps.begin() + missed->step.value());
  }
}

std::vector<Opening> openings_in(const Ledger& ledger) {
  return Finder{ledger}.run();
}

Step step_at_point(const std::vector<Point>& points, size_t index, const std::vector<std::string>& gateways) {
  const Point& point = points[index];
  Cue cue{.moment = point.moment, .on = gateways[point.gateway.index()]};
  for (size_t earlier = index; earlier-- > 0 && points[earlier].at == point.at;) {
    if (points[earlier].moment == point.moment && points[earlier].gateway == point.gateway) ++cue.nth;
  }
  return {.at = point.at, .when = std::move(cue)};
}

}  // namespace sandglass
