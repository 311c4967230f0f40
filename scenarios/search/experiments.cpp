#include "scenarios/search/experiments.hpp"

#include <algorithm>

#include "model/catalog/fault.hpp"
#include "scenarios/search/experiment.hpp"

namespace sandglass {
namespace {

const std::string& any_gateway(Experiment& experiment) {
  const std::vector<std::string>& gateways = experiment.recorded.gateways;
  return experiment.rng.one_in(2) ? experiment.actor : gateways[experiment.rng.index(gateways.size())];
}

Step& add_caller(Experiment& experiment, Time at, const std::string& thread) {
  const std::string& gateway = any_gateway(experiment);
  return experiment.scenario.steps.emplace_back(
      experiment.generator.caller(experiment.scenario, {.at = std::max(at, Time{})}, gateway, thread));
}

void stay(Step& caller, Duration more) {
  if (info(caller.action).takes(Field::For) && !caller.cancel_after)
    caller.lasts = caller.lasts.value_or(0s) + more;
}

/// The point's own caller; for a timer's point, the last that has had its conversation's sandbox.
CallerId user_at_point(const Experiment& experiment) {
  if (experiment.point.caller) return experiment.point.caller;
  const std::vector<RecordedRun::Caller>& callers = experiment.recorded.callers;
  for (size_t index = callers.size(); index-- > 0;) {
    const RecordedRun::Caller& each = callers[index];
    if (each.step && each.step->thread == experiment.subject && each.acquired &&
        *each.acquired <= experiment.point.at)
      return CallerId{index};
  }
  return {};
}

/// A new caller would renew what has gone stale since, and so might keep a timer from coming to the point.
void keep_in_use(Experiment& experiment, Duration more) {
  const CallerId user = user_at_point(experiment);
  Step* step = experiment.kept_step_of(user);
  if (step == nullptr) return;
  const Time released = experiment.recorded.callers[user.index()].released.value_or(experiment.point.at);
  stay(*step, std::max(experiment.point.at - released, Duration{}) + more);
}

/// Another caller that holds the point's sandbox when `fault` strikes there.
void add_bystander(Experiment& experiment, Step& fault) {
  const Point& point = experiment.point;
  Step& bystander = add_caller(experiment, point.at - experiment.rng.spread(1s, 20s), experiment.subject);
  stay(bystander, 40s);
  Step* own = experiment.kept_step_of(point.caller);
  if (own == nullptr || own == &bystander) return;
  if (own->action == bystander.action) own->queued &= bystander.queued;
  // The bystander may spare the point's caller a cold start, so the fault follows that caller's acquire.
  const RecordedRun::Caller& caller = experiment.recorded.callers[point.caller.index()];
  if (!caller.acquired || *caller.acquired > point.at) return;
  fault.after = std::max(Duration{}, fault.at - *caller.acquired);
  fault.at = caller.began;
  fault.when = Trigger{TriggerEvent::Acquired, experiment.actor, own->thread};
}

/// That point, and then those that its task passed just before.
std::vector<size_t> way_to(size_t last, const std::vector<Point>& points) {
  constexpr size_t most_points = 6;
  std::vector<size_t> way{last};
  for (size_t index = last; index-- > 0 && way.size() < most_points;) {
    if (points[way.back()].at - points[index].at > 2 * longest_stall) break;
    if (points[index].task == points[last].task) way.push_back(index);
  }
  return way;
}

}  // namespace

Scenario contest_stop(const Corpus::Target& target, ShortScenarios& generator) {
  constexpr int64_t most_callers = 5;
  Experiment experiment{*target.recorded, target.point, generator};
  Rng& rng = generator.rng();
  const RecordedRun& recorded = experiment.recorded;
  // The last look at the sandbox is seldom far from its stop, so each try goes one point farther back.
  const std::vector<size_t> way = way_to(target.point.point, recorded.points);
  const size_t back = target.tries <= 2 ? static_cast<size_t>(2 - target.tries) : rng.index(way.size());
  const Step held = step_at_point(recorded.points, way[std::min(back, way.size() - 1)], recorded.gateways);
  experiment.cut_after(held.at);
  experiment.scenario.steps.push_back(Experiment::suspension(held.at, *held.when, 1s));

  // A pool hands out any of its idle sandboxes, so it takes a caller for each.
  const int64_t idle = std::min(target.point.idle, most_callers);
  const std::string& gateway = idle > 0 || rng.one_in(2) ? experiment.actor : any_gateway(experiment);
  for (int64_t number = 1; number <= std::max<int64_t>(idle, 1); ++number) {
    const Step arrival{.at = held.at + rng.spread(1ms, longest_stall / 2)};
    const std::string thread = idle > 0 ? Experiment::unused_thread(number) : experiment.subject;
    stay(experiment.scenario.steps.emplace_back(
             generator.caller(experiment.scenario, arrival, gateway, thread)),
         15s);
  }
  return experiment.finish();
}

std::optional<Scenario> fail_call(const Corpus::Target& target, ShortScenarios& generator,
                                  const Mishap& mishap) {
  Experiment experiment{*target.recorded, target.point, generator};
  Rng& rng = generator.rng();
  const Point& point = experiment.point;
  auto fault = generator.with_details(experiment.scenario,
                                      {.at = std::max(Time{}, point.at - 1us), .action = mishap.fault},
                                      experiment.actor, experiment.subject);
  if (!fault) return std::nullopt;
  if (fault->lasts && mishap.is_brief) fault->lasts = std::clamp<Duration>(target.point.lasts, 1ms, 1s);

  experiment.cut_after(point.at);
  if (mishap.user_stays) keep_in_use(experiment, rng.spread(5s, 60s));
  if (mishap.has_bystander) add_bystander(experiment, *fault);
  experiment.scenario.steps.push_back(*std::move(fault));
  if (mishap.has_follower) add_caller(experiment, point.at + rng.spread(100ms, 2min), experiment.subject);
  return experiment.finish();
}

std::optional<Scenario> fail_call(const Corpus::Target& target, ShortScenarios& generator) {
  Rng& rng = generator.rng();
  const Point& point = target.recorded->points[target.point.point];
  if (point.moment != TriggerEvent::Calls) return std::nullopt;
  const auto fault =
      generator.fault_for(point.service, point.service == Service::Backend && !target.point.slowed_by);
  if (!fault) return std::nullopt;
  // Braces order the draws.
  return fail_call(target, generator,
                   Mishap{*fault, !rng.one_in(3), rng.one_in(2), rng.one_in(2), rng.one_in(2)});
}

std::optional<Scenario> cancel_in_call(const Corpus::Target& target, ShortScenarios& generator) {
  Experiment experiment{*target.recorded, target.point, generator};
  const Point& point = experiment.point;
  experiment.cut_after(point.at);
  Step* own = experiment.kept_step_of(point.caller);
  if (own == nullptr || !generator.may_cancel(*own)) return std::nullopt;
  own->async = true;
  own->fails = false;
  own->cancel_after = point.at - experiment.recorded.callers[point.caller.index()].began +
                      std::max<Duration>(target.point.lasts / 2, 1us);
  return experiment.finish();
}

std::optional<Scenario> meet_another(const Corpus::Target& target, ShortScenarios& generator) {
  Experiment experiment{*target.recorded, target.point, generator};
  Rng& rng = generator.rng();
  const RecordedRun& recorded = experiment.recorded;
  const Point& point = experiment.point;
  if (experiment.step_of(point.caller) == nullptr) return std::nullopt;
  const Duration on_the_way = point.at - recorded.callers[point.caller.index()].began;

  // A timer ticks many times, so each kind of call is a candidate once, at one of its times.
  std::map<uint64_t, std::vector<const InjectionPoint*>> by_kind;
  for (const InjectionPoint& call : recorded.calls) {
    const Point& other = recorded.points[call.point];
    if (call.weight > 1 && other.caller != point.caller && other.at > Time{on_the_way})
      by_kind[call.kind].push_back(&call);
  }
  std::vector<const InjectionPoint*> candidates;
  for (const auto& [kind, alike] : by_kind) {
    const InjectionPoint* call = alike[std::min(rng.index(alike.size()), rng.index(alike.size()))];
    candidates.insert(
        candidates.end(),
        static_cast<size_t>(
            call->is_tick && recorded.points[call->point].service == Service::Backend ? 20 : call->weight),
        call);
  }
  if (candidates.empty()) return std::nullopt;
  const InjectionPoint& met = *candidates[rng.index(candidates.size())];
  const Point& there = recorded.points[met.point];

  Step caller = experiment.step_like(point.caller);
  if (!rng.one_in(4)) caller.on = recorded.gateways[recorded.actor_at(there)];
  caller.thread =
      met.thread && !rng.one_in(3) ? recorded.threads[met.thread.index()].name : generator.any_thread();
  // Either the other's call falls on the caller's way to the point, or the caller waits there for it.
  const bool waits = generator.may_suspend() && rng.one_in(2);
  const Duration early =
      waits ? on_the_way + rng.between(0s, longest_stall * 4 / 5) : rng.between(0s, on_the_way);
  caller.at = std::max(Time{}, there.at - early);
  stay(caller, rng.one_in(3) ? all_timers_of(experiment.scenario) : rng.spread(15s, 60s));

  experiment.cut_after(there.at);
  if (waits) {
    Trigger trigger{point.moment, caller.on, caller.thread};
    trigger.nth += std::ranges::count_if(
        std::span{recorded.points}.first(target.point.point),
        [&](const Point& each) { return each.caller == point.caller && each.moment == point.moment; });
    experiment.scenario.steps.push_back(
        Experiment::suspension(caller.at, std::move(trigger), on_the_way + 10s));
  }
  experiment.scenario.steps.push_back(std::move(caller));
  return experiment.finish();
}

std::optional<Scenario> come_back_to_the_dead(const Corpus::Target& target, ShortScenarios& generator,
                                              std::optional<Duration> pause) {
  Experiment experiment{*target.recorded, target.point, generator};
  Rng& rng = generator.rng();
  const CallerId user = user_at_point(experiment);
  const Step* step = experiment.step_of(user);
  if (step == nullptr || !generator.may_draw(Action::ContainerDies)) return std::nullopt;
  const std::optional<Time> released = experiment.recorded.callers[user.index()].released;
  if (!released) return std::nullopt;
  if (!pause) pause = rng.spread(1s, rng.one_in(2) ? Duration{10s} : all_timers_of(experiment.scenario));
  const Time from = std::max(*released, experiment.point.at);
  experiment.cut_after(experiment.point.at);
  experiment.scenario.steps.push_back(
      {.at = from + *pause * 3 / 4, .action = Action::ContainerDies, .thread = step->thread});
  add_caller(experiment, from + *pause, step->thread).on = step->on;
  return experiment.finish();
}

std::optional<Scenario> go_on(const Corpus::Target& target, ShortScenarios& generator) {
  Experiment experiment{*target.recorded, target.point, generator};
  Rng& rng = generator.rng();
  const Time from = experiment.point.at;
  const Duration timers = all_timers_of(experiment.scenario);
  experiment.cut_after(from);
  // A timer's point is often one that only an idle sandbox comes to.
  if (rng.happens(experiment.point.caller ? Chance{2, 3} : Chance{1, 3}))
    keep_in_use(experiment, rng.one_in(2) ? timers : rng.spread(10s, timers));
  for (int count = rng.pick({0, 1, 1, 2, 2, 3}); count > 0; --count) {
    const Time at = from + rng.spread(100ms, timers);
    Step& caller = add_caller(experiment, at, rng.one_in(2) ? experiment.subject : generator.any_thread());
    if (rng.one_in(4)) stay(caller, timers);
  }
  if (rng.one_in(4)) {
    const Step timing{.at = from + rng.spread(100ms, timers)};
    if (auto fault =
            generator.fault(experiment.scenario, timing, any_gateway(experiment), experiment.subject))
      experiment.scenario.steps.push_back(*std::move(fault));
  }
  return experiment.finish();
}

}  // namespace sandglass
