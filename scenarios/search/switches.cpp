#include "scenarios/search/switches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/basics/hash.hpp"
#include "model/catalog/fault.hpp"
#include "scenarios/search/experiment.hpp"

namespace sandglass {
namespace {

/// A switch waits so much longer than it needs to, since the steps around it shift its time.
constexpr Duration slack = 2s;
constexpr Duration within_the_switch = longest_stall * 4 / 5;

constexpr int64_t most_room = 4;

const SwitchPoint* switch_point_of(const Reach& reach, const Steering& steering) {
  const auto found = steering.switch_points.find(statement_of(reach.feature));
  return found == steering.switch_points.end() ? nullptr : &found->second;
}

/// The nearest of those of its caller, or else of its task.
std::optional<size_t> point_near(const Reach& reach, const std::vector<Point>& points) {
  const auto is_its = [&](const Point& point) {
    return reach.caller ? point.caller == reach.caller : point.task == reach.task;
  };
  const auto from = points.begin() + static_cast<ptrdiff_t>(std::min(reach.next_point, points.size()));
  const auto last = std::find_if(std::reverse_iterator{from}, points.rend(), is_its);
  const auto next = std::find_if(from, points.end(), is_its);
  if (next != points.end() && (last == points.rend() || next->at - reach.at < reach.at - last->at))
    return next - points.begin();
  return last == points.rend() ? std::nullopt : std::optional<size_t>{points.rend() - last - 1};
}

/// What a task goes on to do. A timer that finds nothing comes to the same statement as one that does.
struct Sequel {
  uint64_t path = 0;
  bool acts = false;  ///< it makes a call
};

Sequel sequel_of(size_t index, const Trace& trace, const std::vector<InjectionPoint>& calls) {
  const Reach& reach = trace.reaches[index];
  const Time until = reach.at + longest_stall;
  std::set<int> features;
  for (const Reach& later : std::span{trace.reaches}.subspan(index)) {
    if (later.at > reach.at) break;
    if (later.task == reach.task) features.insert(later.feature);
  }
  Sequel sequel;
  for (const int feature : features) sequel.path = mix(sequel.path, static_cast<uint64_t>(feature));
  auto call = std::ranges::lower_bound(calls, reach.next_point, {}, &InjectionPoint::point);
  for (; call != calls.end() && !sequel.acts && trace.points[call->point].at <= until; ++call) {
    sequel.acts = trace.points[call->point].task == reach.task;
    if (sequel.acts) sequel.path = mix(sequel.path, call->kind);
  }
  return sequel;
}

/// Holds the task that comes to the statement at about that time.
Step holding_at(const Place& place, Time at, const std::string& gateway, const std::string& thread) {
  return Experiment::suspension(std::max(Time{}, at - slack),
                                {.moment = TriggerEvent::Enters,
                                 .on = gateway,
                                 .thread = thread,
                                 .function = place.function,
                                 .statement = place.statement},
                                2 * slack);
}

/// A stop that a switch lets in must find its victim still there.
void outlast_a_stop(Step& caller) {
  if (info(caller.action).takes(Field::For))
    caller.lasts = std::max<Duration>(caller.lasts.value_or(0s), 15s);
}

class Switch : Experiment {
 public:
  Switch(const Corpus::Target& target, const Steering& steering, ShortScenarios& draws)
      : Experiment(*target.recorded, target.point, draws),
        steering_(steering),
        reach_(recorded.reaches[target.point.reach]),
        own_(step_of(reach_.caller)) {}

  Scenario run() && {
    const Duration delay = rng.one_in(3) ? delay_until_a_tick() : 0s;
    std::erase_if(scenario.steps, waits_for_a_statement);
    if (rng.one_in(2)) cut_after(reach_.at);
    Step hold = holding_step();
    if (Step* kept = kept_step_of(reach_.caller)) let_stay(*kept, reach_.caller, reach_.at);
    if (delay > 0s) {
      // If the earlier callers stay where they are, what they have left grows old meanwhile.
      const Time from = own_ != nullptr && !rng.one_in(3) ? own_->at : Time{};
      for (Step& step : scenario.steps)
        step.at += step.action == Action::Start || step.at < from ? 0s : delay;
      hold.at += delay;
    } else {
      const bool has_twin = own_ != nullptr && rng.one_in(2);
      if (has_twin) {
        for (int64_t twins = rng.one_in(3) ? room(most_room) : 1; twins > 0; --twins)
          bring(reach_.caller, reach_.at, false);
      } else if (!bring_another()) {
        const Step arrival{.at = reach_.at + rng.between(1ms, within_the_switch)};
        let_stay(scenario.steps.emplace_back(generator.caller(scenario, arrival, actor, any_thread())), {},
                 {});
      }
    }
    scenario.steps.push_back(std::move(hold));
    if (rng.one_in(2)) add_sufferers(reach_.at + delay);
    return finish();
  }

 private:
  std::string any_thread() { return rng.one_in(2) ? subject : generator.any_thread(); }

  /// Someone to suffer from the state that the switch leaves behind. A wrong count shows only in a crowd.
  void add_sufferers(Time after) {
    const bool is_crowd = rng.one_in(2);
    Time at = after + rng.spread(1s, is_crowd ? Duration{10s} : all_timers_of(scenario));
    for (int64_t number = is_crowd ? room(most_room) + 1 : 1; number > 0; --number, at += 1s) {
      Step& caller = scenario.steps.emplace_back(generator.caller(
          scenario, {.at = at}, actor, is_crowd ? unused_thread(number + most_room) : any_thread()));
      if (is_crowd && info(caller.action).takes(Field::For)) caller.lasts = 30s;
    }
  }

  /// One that is leaving by then is left alone.
  void let_stay(Step& step, CallerId like, Time at) {
    const Duration lasts = step.lasts.value_or(0s);
    const bool is_arriving = !like || at - recorded.callers[like.index()].began <= lasts;
    if (is_arriving && info(step.action).takes(Field::For) && !rng.one_in(4)) outlast_a_stop(step);
  }

  Step holding_step() const {
    Step hold = holding_at(switch_point_of(reach_, steering_)->place, reach_.at, actor,
                           own_ != nullptr ? own_->thread : "");
    hold.when->nth += std::count_if(recorded.reaches.data(), &reach_, [&](const Reach& earlier) {
      const bool is_alike = own_ != nullptr ? earlier.caller == reach_.caller : earlier.task == reach_.task;
      return earlier.feature == reach_.feature && earlier.at >= hold.at && is_alike;
    });
    return hold;
  }

  /// Has a caller like that one do during the switch what it did at `did_at`. It may be the same one, moved.
  void bring(CallerId caller, Time did_at, bool moves) {
    Step step = step_like(caller);
    if (moves) {
      std::erase(scenario.steps, *step_of(caller));
    } else if (!rng.one_in(3)) {
      step.thread = rng.one_in(2) ? any_thread() : unused_thread(rng.between(1, most_room));
    }
    step.on = actor;
    let_stay(step, caller, did_at);
    const Duration on_the_way = did_at - recorded.callers[caller.index()].began;
    step.at = std::max(Time{}, reach_.at - on_the_way + rng.between(1ms, within_the_switch));
    scenario.steps.push_back(std::move(step));
  }

  /// Any caller of the run, at one of its locks or switch points.
  bool bring_another() {
    std::set<std::pair<size_t, Time>> moments;
    for (const Point& each : recorded.points) {
      if (each.moment == TriggerEvent::Locks && step_of(each.caller) != nullptr)
        moments.emplace(each.caller.index(), each.at);
    }
    for (const Reach& reach : recorded.reaches) {
      if (step_of(reach.caller) != nullptr) moments.emplace(reach.caller.index(), reach.at);
    }
    if (moments.empty() || rng.one_in(4)) return false;
    const auto [caller, at] = *std::next(moments.begin(), static_cast<ptrdiff_t>(rng.index(moments.size())));
    bring(CallerId{caller}, at, caller != reach_.caller.index() && rng.one_in(2));
    return true;
  }

  /// How much later the callers must come for one of the gateway's timers to tick during the switch.
  Duration delay_until_a_tick() {
    std::vector<Time> ticks;
    std::vector<Time> busy_ticks;
    std::map<size_t, Time> last_by_task;
    for (const Point& each : recorded.points) {
      if (each.caller || recorded.gateways[recorded.actor_at(each)] != actor) continue;
      const Time last = std::exchange(last_by_task[each.task.index()], each.at);
      if (each.at <= reach_.at + longest_stall) continue;
      if (each.at - last > slack) ticks.push_back(each.at);
      if (each.moment == TriggerEvent::Calls && !ticks.empty() && ticks.back() == each.at)
        busy_ticks.push_back(each.at);
    }
    // A tick that makes no call has most often found nothing to do.
    if (!busy_ticks.empty() && rng.one_in(2)) ticks = busy_ticks;
    // The later ones all find the same.
    constexpr size_t most_ticks = 6;
    ticks.resize(std::min(ticks.size(), most_ticks));
    if (ticks.empty() || !reach_.caller) return 0s;
    const Time tick = ticks[rng.index(ticks.size())];
    return tick - reach_.at - rng.between(1ms, within_the_switch);
  }

  const Steering& steering_;
  const Reach& reach_;
  const Step* const own_;
};

}  // namespace

std::vector<InjectionPoint> switch_points_in(const Ledger& ledger, const std::vector<InjectionPoint>& calls,
                                             const Steering& steering) {
  const Trace& trace = ledger.trace;
  const Time steps_over = ledger.time_of(ledger.faults_over) + all_timers_of(ledger.scenario);
  std::vector<InjectionPoint> found;
  for (size_t index = 0; index < trace.reaches.size(); ++index) {
    const Reach& reach = trace.reaches[index];
    const SwitchPoint* before = switch_point_of(reach, steering);
    if (before == nullptr || before->weight == 0 || reach.at > steps_over) continue;
    const auto near = point_near(reach, trace.points);
    if (!near) continue;
    InjectionPoint& point = found.emplace_back(injection_point_at(ledger, *near, calls));
    const Sequel sequel = sequel_of(index, trace, calls);
    point.kind = mix(mix(hash_text(before->place.function), hash_text(before->place.statement)), sequel.path);
    point.weight = before->weight * (sequel.acts ? 3 : 1);
    point.reach = index;
  }
  return found;
}

Scenario switch_threads(const Corpus::Target& target, const Steering& steering, ShortScenarios& generator) {
  return Switch{target, steering, generator}.run();
}

std::optional<Scenario> switch_across_stop(const Corpus::Target& target, const Corpus::Target& stop,
                                           const Steering& steering, ShortScenarios& generator) {
  const Experiment source{*target.recorded, target.point, generator};
  const Reach& reach = source.recorded.reaches[target.point.reach];
  if (source.step_of(reach.caller) == nullptr) return std::nullopt;
  Experiment experiment{*stop.recorded, stop.point, generator};
  Rng& rng = generator.rng();
  const Duration on_the_way = reach.at - source.recorded.callers[reach.caller.index()].began;
  Step caller = source.step_like(reach.caller);
  caller.on = experiment.actor;
  caller.thread = experiment.subject;
  caller.user = user_of(caller.thread, experiment.scenario).value_or(caller.user);
  caller.at = std::max(Time{}, experiment.point.at - on_the_way - rng.between(1ms, within_the_switch));
  if (on_the_way <= longest_stall) outlast_a_stop(caller);

  experiment.cut_after(experiment.point.at);
  std::erase_if(experiment.scenario.steps, waits_for_a_statement);
  experiment.scenario.steps.push_back(
      holding_at(switch_point_of(reach, steering)->place, caller.at + on_the_way, caller.on, caller.thread));
  experiment.scenario.steps.push_back(std::move(caller));
  return experiment.finish();
}

std::vector<Scenario> with_other_switches(const Scenario& scenario, const Trace& trace,
                                          const Steering& steering) {
  constexpr int64_t most_repeats = 3;
  constexpr int parts_of_a_statement = 3;  // as in the guest's points.py
  std::vector<Scenario> others;
  for (size_t index = 0; index < scenario.steps.size(); ++index) {
    const Step& step = scenario.steps[index];
    if (!waits_for_a_statement(step)) continue;
    std::map<Place, int64_t> times;
    for (const Reach& reach : trace.reaches) {
      const SwitchPoint* before = switch_point_of(reach, steering);
      if (before == nullptr || reach.at < step.at || reach.at > step.at + step.within.value_or(forever / 2))
        continue;
      const auto& [function, statement] = before->place;
      const int64_t count = ++times[before->place];
      int64_t& ends = times[{function, std::string{end_of_function}}];
      ends = std::max(ends, count);
      // The other side may have split this statement in two.
      for (int part = 0; part < parts_of_a_statement && before->weight > 0; ++part)
        times[{function, fmt::format("(part {}) {}", part, statement)}] = count;
    }
    for (const auto& [place, count] : times) {
      for (int64_t nth = 1; nth <= count; ++nth) {
        if (nth > most_repeats && nth != step.when->nth) continue;
        Trigger& trigger = *others.emplace_back(scenario).steps[index].when;
        trigger.function = place.function;
        trigger.statement = place.statement;
        trigger.nth = nth;
        // A task that stands still under a lock holds up the others too.
        if (step.action != Action::Suspend || trigger.on.empty()) continue;
        Step& pause = others.emplace_back(Scenario{others.back()}).steps[index];
        pause.action = Action::Pause;
        pause.on = pause.when->on;
      }
    }
  }
  return others;
}

}  // namespace sandglass
