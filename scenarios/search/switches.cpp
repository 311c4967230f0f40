#include "scenarios/search/switches.hpp"

#include <algorithm>
#include <set>

#include "model/basics/hash.hpp"
#include "model/catalog/fault.hpp"

namespace sandglass {
namespace {

/// A switch waits so much longer than it needs to, since the steps around it shift its time.
constexpr Duration slack = 2s;
constexpr Duration within_the_switch = longest_stall * 4 / 5;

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

class Switch {
 public:
  Switch(const Corpus::Target& target, const Steering& steering, ShortScenarios& generator)
      : recorded_(*target.recorded),
        steering_(steering),
        reach_(recorded_.reaches[target.point.reach]),
        generator_(generator),
        rng_(generator.rng()),
        actor_(recorded_.gateways[recorded_.actor_at(recorded_.points[target.point.point])]),
        subject_(target.point.thread ? recorded_.threads[target.point.thread.index()].name
                                     : generator.any_thread()),
        scenario_(recorded_.scenario) {}

  Scenario run() && {
    const Duration delay = rng_.one_in(5) ? delay_until_a_tick() : 0s;
    const bool cuts = rng_.one_in(2);
    std::erase_if(scenario_.steps, [&](const Step& step) {
      return waits_for_a_statement(step) || (cuts && step.at > reach_.at && step.action != Action::Start);
    });
    Step hold = suspension();
    if (delay > 0s) {
      for (Step& step : scenario_.steps) step.at += step.action == Action::Start ? 0s : delay;
      hold.at += delay;
    } else {
      const bool has_twin = step_of(reach_.caller) != nullptr && rng_.one_in(2);
      if (has_twin) {
        const int64_t room =
            std::clamp<int64_t>(static_cast<int64_t>(number_or(scenario_.config, "replicas", 1)), 1, 4);
        for (int64_t twins = rng_.one_in(3) ? room : 1; twins > 0; --twins)
          bring(reach_.caller, reach_.at, false);
      } else if (!bring_another()) {
        scenario_.steps.push_back(generator_.caller(
            scenario_, {.at = reach_.at + rng_.between(1ms, within_the_switch)}, actor_, any_thread()));
      }
    }
    scenario_.steps.push_back(std::move(hold));
    // Someone to suffer from the state that the two leave behind.
    if (rng_.one_in(3)) {
      const Time at = reach_.at + delay + rng_.spread(1s, all_timers_of(scenario_));
      scenario_.steps.push_back(generator_.caller(scenario_, {.at = at}, actor_, any_thread()));
    }
    drop_dangling_steps(scenario_);
    sort_steps(scenario_);
    return std::move(scenario_);
  }

 private:
  const Step* step_of(CallerId caller) const {
    if (!caller || caller.index() >= recorded_.callers.size()) return nullptr;
    const std::optional<Step>& step = recorded_.callers[caller.index()].step;
    return step ? &*step : nullptr;
  }

  std::string any_thread() { return rng_.one_in(2) ? subject_ : generator_.any_thread(); }

  Step suspension() const {
    const SwitchPoint& point = *switch_point_of(reach_, steering_);
    const Step* own = step_of(reach_.caller);
    const Time from = std::max(Time{}, reach_.at - slack);
    Trigger trigger{.moment = TriggerEvent::Enters,
                    .on = actor_,
                    .thread = own != nullptr ? own->thread : "",
                    .function = point.function,
                    .statement = point.statement};
    trigger.nth += std::count_if(recorded_.reaches.data(), &reach_, [&](const Reach& earlier) {
      const bool is_alike = own != nullptr ? earlier.caller == reach_.caller : earlier.task == reach_.task;
      return earlier.feature == reach_.feature && earlier.at >= from && is_alike;
    });
    return {
        .at = from, .action = Action::Suspend, .lasts = longest_stall, .when = trigger, .within = 2 * slack};
  }

  /// Has a caller like that one do during the switch what it did at `did_at`. It may be the same one, moved.
  void bring(CallerId caller, Time did_at, bool moves) {
    Step step = *step_of(caller);
    if (moves) {
      std::erase(scenario_.steps, step);
    } else if (!rng_.one_in(3)) {
      constexpr int64_t first_unused = 9;
      step.thread = rng_.one_in(2) ? any_thread() : "t" + std::to_string(first_unused + rng_.between(0, 3));
    }
    step.when.reset();
    step.after = step.within = std::nullopt;
    step.on = actor_;
    const Duration on_the_way = did_at - recorded_.callers[caller.index()].began;
    step.at = std::max(Time{}, reach_.at - on_the_way + rng_.between(1ms, within_the_switch));
    scenario_.steps.push_back(std::move(step));
  }

  /// Any caller of the run, at one of its locks or switch points.
  bool bring_another() {
    std::set<std::pair<size_t, Time>> moments;
    for (const Point& point : recorded_.points) {
      if (point.moment == TriggerEvent::Locks && step_of(point.caller) != nullptr)
        moments.emplace(point.caller.index(), point.at);
    }
    for (const Reach& reach : recorded_.reaches) {
      if (step_of(reach.caller) != nullptr) moments.emplace(reach.caller.index(), reach.at);
    }
    if (moments.empty() || rng_.one_in(4)) return false;
    const auto [caller, at] = *std::next(moments.begin(), static_cast<ptrdiff_t>(rng_.index(moments.size())));
    bring(CallerId{caller}, at, caller != reach_.caller.index() && rng_.one_in(2));
    return true;
  }

  /// How much later the callers must come for one of the gateway's timers to tick during the switch.
  Duration delay_until_a_tick() {
    std::vector<Time> ticks;
    for (const InjectionPoint& call : recorded_.calls) {
      const Point& point = recorded_.points[call.point];
      if (call.is_tick && point.at > reach_.at + longest_stall &&
          recorded_.gateways[recorded_.actor_at(point)] == actor_)
        ticks.push_back(point.at);
    }
    if (ticks.empty() || !reach_.caller) return 0s;
    const Time tick = ticks[std::min(rng_.index(ticks.size()), rng_.index(ticks.size()))];
    return tick - reach_.at - rng_.between(1ms, within_the_switch);
  }

  const RecordedRun& recorded_;
  const Steering& steering_;
  const Reach& reach_;
  ShortScenarios& generator_;
  Rng& rng_;
  const std::string actor_;
  const std::string subject_;
  Scenario scenario_;
};

}  // namespace

std::vector<InjectionPoint> switch_points_in(const Ledger& ledger, const std::vector<InjectionPoint>& calls,
                                             const Steering& steering) {
  const Trace& trace = ledger.trace;
  const Time steps_over = ledger.time_of(ledger.faults_over) + all_timers_of(ledger.scenario);
  std::vector<InjectionPoint> found;
  for (size_t index = 0; index < trace.reaches.size(); ++index) {
    const Reach& reach = trace.reaches[index];
    const SwitchPoint* place = switch_point_of(reach, steering);
    if (place == nullptr || place->weight == 0 || reach.at > steps_over) continue;
    const auto near = point_near(reach, trace.points);
    if (!near) continue;
    InjectionPoint& point = found.emplace_back(injection_point_at(ledger, *near, calls));
    const Sequel sequel = sequel_of(index, trace, calls);
    point.kind = mix(mix(hash_text(place->function), hash_text(place->statement)), sequel.path);
    point.weight = place->weight * (sequel.acts ? 3 : 1);
    point.reach = index;
  }
  return found;
}

Scenario switch_threads(const Corpus::Target& target, const Steering& steering, ShortScenarios& generator) {
  return Switch{target, steering, generator}.run();
}

std::vector<Scenario> with_other_switches(const Scenario& scenario, const Trace& trace,
                                          const Steering& steering) {
  constexpr int64_t most_repeats = 3;
  std::vector<Scenario> others;
  for (size_t index = 0; index < scenario.steps.size(); ++index) {
    const Step& step = scenario.steps[index];
    if (!waits_for_a_statement(step)) continue;
    std::map<std::pair<std::string, std::string>, int64_t> times;
    for (const Reach& reach : trace.reaches) {
      const SwitchPoint* place = switch_point_of(reach, steering);
      if (place == nullptr || reach.at < step.at || reach.at > step.at + step.within.value_or(forever / 2))
        continue;
      const int64_t count = ++times[{place->function, place->statement}];
      int64_t& ends = times[{place->function, std::string{end_of_function}}];
      ends = std::max(ends, count);
    }
    for (const auto& [place, count] : times) {
      for (int64_t nth = 1; nth <= count; ++nth) {
        if (nth > most_repeats && nth != step.when->nth) continue;
        Trigger& trigger = *others.emplace_back(scenario).steps[index].when;
        std::tie(trigger.function, trigger.statement) = place;
        trigger.nth = nth;
      }
    }
  }
  return others;
}

}  // namespace sandglass
