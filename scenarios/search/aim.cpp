#include "scenarios/search/aim.hpp"
#include "model/catalog/fault.hpp"
#include "scenarios/search/experiment.hpp"
#include "scenarios/search/odds.hpp"

#include <algorithm>

namespace sandglass {
namespace {

class AimedScenario : Experiment {
 public:
  AimedScenario(const RecordedRun& run, const InjectionPoint& target, ShortScenarios& draws)
      : Experiment(run, target, draws), target_(target), from_(point.at), until_(point.at) {}

  Scenario run() && {
    cut_after(point.at);
    const int64_t drawn = generator.may_suspend() ? rng.between(1, 100) : 100;
    if (may_be_a_check_then_act() && rng.happens(odds.aim.rush)) {
      rush();
    } else if (point.service == Service::Database && rng.one_in(3)) {
      interrupt_statement();
    } else if (target_.slowed_by && generator.may_draw(*target_.slowed_by) &&
               rng.happens(odds.aim.slowing_target)) {
      slow_target();
    } else if (drawn <= odds.aim.percent_suspending_target) {
      suspend_target();
    } else if (drawn <= odds.aim.percent_suspending_target + odds.aim.percent_suspending_caller) {
      suspend_new_caller();
    } else {
      surround();
    }
    return finish();
  }

 private:
  /// A start or a stop has its widest window when it is slow, and most of all when it outlasts a timeout.
  void slow_target() {
    const Step slow{.at = std::max(Time{}, point.at - 1s), .action = *target_.slowed_by};
    const Step one = generator.with_details(scenario, slow, actor, subject).value();
    const Step other = generator.with_details(scenario, slow, actor, subject).value();
    until_ += *scenario.steps.emplace_back(one.takes < other.takes ? other : one).takes;
    if (rng.happens(odds.aim.fault_while_slow)) add_fault();
    for (int count = rng.pick({1, 2}); count > 0; --count)
      add_caller(rng.happens(odds.aim.caller_on_same_gateway) ? actor : peer());
  }

  /// A call to a store takes so little time that no caller comes between two by chance.
  bool may_be_a_check_then_act() const {
    const bool counts_in_redis = point.service == Service::Redis && scenario.provider->has(Trait::Adapter) &&
                                 scenario.config.contains("replicas");
    return (point.service == Service::Database || counts_in_redis) && generator.may_suspend() &&
           step_of(point.caller) != nullptr;
  }

  /// While the caller waits there, enough others do as it does to use up what it has seen to be free.
  void rush() {
    constexpr int64_t most_others = 8;
    const Step held = step_at_point(recorded.points, target_.point, recorded.gateways);
    suspend(held.at, *held.when);
    Step other = step_like(point.caller);
    other.cancel_after.reset();
    if (info(other.action).takes(Field::For)) other.lasts = 30s;
    const int64_t others = room(most_others);
    for (int64_t number = 1; number <= others; ++number) {
      other.at = held.at + longest_stall * number / (2 * others);
      other.on = rng.one_in(2) ? actor : peer();
      other.thread = unused_thread(number);
      scenario.steps.push_back(other);
    }
  }

  /// Statements follow each other too closely for a fault at a drawn time to fall between two.
  void interrupt_statement() {
    Step moment = step_at_point(recorded.points, target_.point, recorded.gateways);
    const std::optional<Action> action = generator.fault_for(Service::Database, false);
    if (!action) return surround();
    moment.action = *action;
    auto fault = generator.with_details(scenario, moment, actor, subject);
    if (!fault) return surround();
    fault->within = 1s;
    from_ += scenario.steps.emplace_back(*std::move(fault)).lasts.value_or(0s);
    until_ = from_ + 30s;
    add_caller(rng.one_in(2) ? actor : peer());
  }

  void suspend_target() {
    const Step held = step_at_point(recorded.points, point_nearby(), recorded.gateways);
    suspend(held.at, *held.when);
    from_ = held.at + 1ms;
    until_ = from_ + longest_stall * 4 / 5;
    if (rng.happens(odds.aim.fault_while_suspended)) add_fault();
    if (rng.happens(odds.aim.extra_caller_while_suspended)) add_caller(actor);
    const Step& caller = add_caller(rng.happens(odds.aim.caller_on_suspended_gateway) ? actor : peer());
    // The task that was held first then goes on while the newcomer is in the middle of its work.
    if (rng.happens(odds.aim.suspending_both)) suspend_caller(caller);
  }

  void suspend_new_caller() {
    from_ = std::max(Time{}, point.at - longest_stall * 4 / 5);
    suspend_caller(add_caller(rng.happens(odds.aim.suspended_caller_on_same_gateway) ? actor : peer()));
  }

  void suspend_caller(const Step& caller) {
    Trigger trigger{rng.pick({TriggerEvent::Acquired, TriggerEvent::Locks}), caller.on, caller.thread};
    if (trigger.moment == TriggerEvent::Locks) trigger.nth = rng.between(1, 12);
    suspend(caller.at, std::move(trigger));
  }

  void suspend(Time at, Trigger trigger) { scenario.steps.push_back(suspension(at, std::move(trigger), 1s)); }

  /// The call, or one of the locks that its task takes just before or after it.
  size_t point_nearby() {
    const std::vector<Point>& points = recorded.points;
    std::vector<size_t> near{target_.point};
    for (const int way : {-1, 1}) {
      const Time edge = way < 0 ? point.at : point.at + target_.lasts;
      int left = rng.pick({1, 2, 4});
      for (size_t index = target_.point + way; index < points.size() && left > 0; index += way) {
        const Point& other = points[index];
        if ((other.at - edge) * way > longest_stall) break;
        if (other.task != point.task) continue;
        if (other.moment == TriggerEvent::Calls) break;
        near.push_back(index);
        --left;
      }
    }
    return near[rng.index(near.size())];
  }

  void surround() {
    const Duration reach = rng.spread(400ms, 50s);
    if (rng.happens(odds.aim.before_target)) {
      from_ = std::max(Time{}, from_ - reach);
      until_ -= 1us;
    } else {
      until_ += target_.lasts > 1s && rng.happens(odds.aim.during_long_call) ? target_.lasts : reach;
    }
    const int faults = odds.aim.fault_counts[rng.index(odds.aim.fault_counts.size())];
    for (int count = faults; count > 0; --count) add_fault();
    const int callers = faults > 0 && rng.happens(odds.aim.faults_alone) ? 0 : rng.pick({1, 2});
    for (int count = callers; count > 0; --count)
      add_caller(rng.happens(odds.aim.caller_on_same_gateway) ? actor : peer());
  }

  Time some_time() { return from_ + rng.between(0s, std::max(until_ - from_, Duration{0})); }

  void add_fault() {
    const std::string& gateway = rng.happens(odds.aim.fault_on_peer) ? peer() : actor;
    const Step timing{.at = some_time()};
    std::optional<Step> fault = generator.fault(scenario, timing, gateway, subject);
    if (!fault) return;

    const bool restarts = fault->action == Action::Crash || fault->action == Action::Shutdown;
    if (restarts && rng.happens(odds.aim.quick_restart)) fault->lasts = 1s;
    if (info(fault->action).required.contains(Field::Takes)) {
      // It waits for the next call of its kind, so it must be there first. Callers then have longer to come.
      fault->at = std::max(Time{}, std::min(from_, point.at - 5s));
      if (until_ > point.at) until_ = std::max(until_, point.at + *fault->takes);
    } else if (fault->lasts && rng.happens(odds.aim.fault_under_way)) {
      const Duration under_way = rng.between(0s, std::clamp(until_ - from_, Duration{0}, *fault->lasts));
      fault->at = std::max(Time{}, point.at - 1us - under_way);
    }
    scenario.steps.push_back(std::move(*fault));
  }

  /// One that wants the same sandbox, or one that wants its room.
  const Step& add_caller(const std::string& gateway) {
    const bool same_thread =
        rng.happens(gateway == actor ? odds.aim.same_conversation_here : odds.aim.same_conversation_on_peer);
    const std::string thread = same_thread ? subject : other_thread();
    const Step timing{.at = some_time()};
    Step step = generator.caller(scenario, timing, gateway, thread);
    // One that waits in line behind the target's own caller cannot meet it.
    for (int again = odds.aim.draws_for_a_caller_beside;
         again > 0 && same_thread && step.queued && is_in_line(); --again)
      step = generator.caller(scenario, timing, gateway, thread);
    // Only here can it be cancelled while it waits for another caller's lock.
    if (same_thread && gateway == actor) generator.maybe_cancel(step);
    if (same_thread && info(step.action).takes(Field::For) && rng.happens(odds.aim.caller_stays)) {
      // It must still be there when whatever it has met comes to an end.
      const auto to_the_end = std::chrono::ceil<std::chrono::seconds>(std::max(until_, point.at) - step.at);
      step.lasts = std::max(step.lasts.value_or(0s), to_the_end + rng.spread(6s, 40s));
    }
    return scenario.steps.emplace_back(std::move(step));
  }

  bool is_in_line() const {
    const Step* own = step_of(point.caller);
    return own != nullptr && !own->beside;
  }

  /// The actor itself, if it is alone.
  const std::string& peer() {
    const std::vector<std::string>& gateways = recorded.gateways;
    const size_t others = std::max<size_t>(gateways.size(), 2) - 1;
    return gateways[(recorded.actor_at(point) + 1 + rng.index(others)) % gateways.size()];
  }

  std::string other_thread() {
    std::string thread = generator.any_thread();
    while (thread == subject) thread = generator.any_thread();
    return thread;
  }

  const InjectionPoint& target_;
  // When the added steps may come.
  Time from_;
  Time until_;
};

}  // namespace

Scenario aim(const RecordedRun& recorded, const InjectionPoint& target, ShortScenarios& generator) {
  return AimedScenario{recorded, target, generator}.run();
}

}  // namespace sandglass
