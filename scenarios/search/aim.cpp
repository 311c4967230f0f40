#include "scenarios/search/aim.hpp"
#include "model/catalog/fault.hpp"
#include "scenarios/search/odds.hpp"

#include <algorithm>

namespace sandglass {
namespace {

class AimedScenario {
 public:
  AimedScenario(const RecordedRun& recorded, const InjectionPoint& target, ShortScenarios& generator)
      : recorded_(recorded),
        target_(target),
        point_(recorded.points[target.point]),
        generator_(generator),
        rng_(generator.rng()),
        actor_(recorded.gateways[recorded.actor_at(point_)]),
        subject_(target.thread ? recorded.threads[target.thread.index()].name : generator.any_thread()),
        scenario_(recorded.scenario),
        from_(point_.at),
        until_(point_.at) {}

  Scenario run() && {
    // Later steps cannot lead up to the target, and only make the run longer.
    std::erase_if(scenario_.steps,
                  [&](const Step& step) { return step.at > point_.at && step.action != Action::Start; });
    const int64_t drawn = generator_.may_suspend() ? rng_.between(1, 100) : 100;
    if (may_be_a_check_then_act() && rng_.happens(odds.aim.rush)) {
      rush();
    } else if (point_.service == Service::Database && rng_.one_in(3)) {
      interrupt_statement();
    } else if (target_.slowed_by && generator_.may_draw(*target_.slowed_by) &&
               rng_.happens(odds.aim.slowing_target)) {
      slow_target();
    } else if (drawn <= odds.aim.percent_suspending_target) {
      suspend_target();
    } else if (drawn <= odds.aim.percent_suspending_target + odds.aim.percent_suspending_caller) {
      suspend_new_caller();
    } else {
      surround();
    }
    drop_dangling_steps(scenario_);
    sort_steps(scenario_);
    return std::move(scenario_);
  }

 private:
  /// A start or a stop has its widest window when it is slow, and most of all when it outlasts a timeout.
  void slow_target() {
    const Step slow{.at = std::max(Time{}, point_.at - 1s), .action = *target_.slowed_by};
    const Step one = generator_.with_details(scenario_, slow, actor_, subject_).value();
    const Step other = generator_.with_details(scenario_, slow, actor_, subject_).value();
    until_ += *scenario_.steps.emplace_back(one.takes < other.takes ? other : one).takes;
    if (rng_.happens(odds.aim.fault_while_slow)) add_fault();
    for (int count = rng_.pick({1, 2}); count > 0; --count)
      add_caller(rng_.happens(odds.aim.caller_on_same_gateway) ? actor_ : peer());
  }

  /// A call to a store takes so little time that no caller comes between two by chance.
  bool may_be_a_check_then_act() const {
    const bool counts_in_redis = point_.service == Service::Redis &&
                                 scenario_.provider->has(Trait::Adapter) &&
                                 scenario_.config.contains("replicas");
    return (point_.service == Service::Database || counts_in_redis) && generator_.may_suspend() &&
           point_.caller && recorded_.callers[point_.caller.index()].step;
  }

  /// While the caller waits there, enough others do as it does to use up what it has seen to be free.
  void rush() {
    constexpr int64_t most_others = 8;
    const Step held = step_at_point(recorded_.points, target_.point, recorded_.gateways);
    suspend(held.at, *held.when);
    Step other = recorded_.callers[point_.caller.index()].step.value();
    other.when.reset();
    other.after = other.within = other.cancel_after = std::nullopt;
    if (info(other.action).takes(Field::For)) other.lasts = 30s;
    const auto room = static_cast<int64_t>(number_or(scenario_.config, "replicas", 1));
    const int64_t others = std::clamp<int64_t>(room, 1, most_others);
    for (int64_t number = 1; number <= others; ++number) {
      other.at = held.at + longest_stall * number / (2 * others);
      other.on = rng_.one_in(2) ? actor_ : peer();
      other.thread = "t" + std::to_string(number + most_others);
      scenario_.steps.push_back(other);
    }
  }

  /// Statements follow each other too closely for a fault at a drawn time to fall between two.
  void interrupt_statement() {
    const Step moment = step_at_point(recorded_.points, target_.point, recorded_.gateways);
    auto fault = generator_.fault_for(Service::Database, scenario_, moment, actor_, subject_);
    if (!fault) return surround();
    fault->within = 1s;
    from_ += scenario_.steps.emplace_back(*std::move(fault)).lasts.value_or(0s);
    until_ = from_ + 30s;
    add_caller(rng_.one_in(2) ? actor_ : peer());
  }

  void suspend_target() {
    const Step held = step_at_point(recorded_.points, point_nearby(), recorded_.gateways);
    suspend(held.at, *held.when);
    from_ = held.at + 1ms;
    until_ = from_ + longest_stall * 4 / 5;
    if (rng_.happens(odds.aim.fault_while_suspended)) add_fault();
    if (rng_.happens(odds.aim.extra_caller_while_suspended)) add_caller(actor_);
    const Step& caller = add_caller(rng_.happens(odds.aim.caller_on_suspended_gateway) ? actor_ : peer());
    // The task that was held first then goes on while the newcomer is in the middle of its work.
    if (rng_.happens(odds.aim.suspending_both)) suspend_caller(caller);
  }

  void suspend_new_caller() {
    from_ = std::max(Time{}, point_.at - longest_stall * 4 / 5);
    suspend_caller(add_caller(rng_.happens(odds.aim.suspended_caller_on_same_gateway) ? actor_ : peer()));
  }

  void suspend_caller(const Step& caller) {
    Trigger trigger{rng_.pick({TriggerEvent::Acquired, TriggerEvent::Locks}), caller.on, caller.thread};
    if (trigger.moment == TriggerEvent::Locks) trigger.nth = rng_.between(1, 12);
    suspend(caller.at, std::move(trigger));
  }

  void suspend(Time at, Trigger trigger) {
    scenario_.steps.push_back({.at = at,
                               .action = Action::Suspend,
                               .lasts = longest_stall,
                               .when = std::move(trigger),
                               .within = 1s});
  }

  /// The call, or one of the locks that its task takes just before or after it.
  size_t point_nearby() {
    const std::vector<Point>& points = recorded_.points;
    std::vector<size_t> near{target_.point};
    for (const int way : {-1, 1}) {
      const Time edge = way < 0 ? point_.at : point_.at + target_.lasts;
      int left = rng_.pick({1, 2, 4});
      for (size_t index = target_.point + way; index < points.size() && left > 0; index += way) {
        const Point& point = points[index];
        if ((point.at - edge) * way > longest_stall) break;
        if (point.task != point_.task) continue;
        if (point.moment == TriggerEvent::Calls) break;
        near.push_back(index);
        --left;
      }
    }
    return near[rng_.index(near.size())];
  }

  void surround() {
    const Duration reach = rng_.spread(400ms, 50s);
    if (rng_.happens(odds.aim.before_target)) {
      from_ = std::max(Time{}, from_ - reach);
      until_ -= 1us;
    } else {
      until_ += target_.lasts > 1s && rng_.happens(odds.aim.during_long_call) ? target_.lasts : reach;
    }
    const int faults = odds.aim.fault_counts[rng_.index(odds.aim.fault_counts.size())];
    for (int count = faults; count > 0; --count) add_fault();
    const int callers = faults > 0 && rng_.happens(odds.aim.faults_alone) ? 0 : rng_.pick({1, 2});
    for (int count = callers; count > 0; --count)
      add_caller(rng_.happens(odds.aim.caller_on_same_gateway) ? actor_ : peer());
  }

  Time some_time() { return from_ + rng_.between(0s, std::max(until_ - from_, Duration{0})); }

  void add_fault() {
    const std::string& gateway = rng_.happens(odds.aim.fault_on_peer) ? peer() : actor_;
    const Step timing{.at = some_time()};
    std::optional<Step> fault = generator_.fault(scenario_, timing, gateway, subject_);
    if (!fault) return;

    const bool restarts = fault->action == Action::Crash || fault->action == Action::Shutdown;
    if (restarts && rng_.happens(odds.aim.quick_restart)) fault->lasts = 1s;
    if (info(fault->action).required.contains(Field::Takes)) {
      // It waits for the next call of its kind, so it must be there first. Callers then have longer to come.
      fault->at = std::max(Time{}, std::min(from_, point_.at - 5s));
      if (until_ > point_.at) until_ = std::max(until_, point_.at + *fault->takes);
    } else if (fault->lasts && rng_.happens(odds.aim.fault_under_way)) {
      const Duration under_way = rng_.between(0s, std::clamp(until_ - from_, Duration{0}, *fault->lasts));
      fault->at = std::max(Time{}, point_.at - 1us - under_way);
    }
    scenario_.steps.push_back(std::move(*fault));
  }

  /// One that wants the same sandbox, or one that wants its room.
  const Step& add_caller(const std::string& gateway) {
    const bool same_thread = rng_.happens(gateway == actor_ ? odds.aim.same_conversation_here
                                                            : odds.aim.same_conversation_on_peer);
    const std::string thread = same_thread ? subject_ : other_thread();
    const Step timing{.at = some_time()};
    Step step = generator_.caller(scenario_, timing, gateway, thread);
    // One that waits in line behind the target's own caller cannot meet it.
    for (int again = odds.aim.draws_for_a_caller_beside;
         again > 0 && same_thread && step.queued && is_in_line(); --again)
      step = generator_.caller(scenario_, timing, gateway, thread);
    // Only here can it be cancelled while it waits for another caller's lock.
    if (same_thread && gateway == actor_) generator_.maybe_cancel(step);
    if (same_thread && info(step.action).takes(Field::For) && rng_.happens(odds.aim.caller_stays)) {
      // It must still be there when whatever it has met comes to an end.
      const auto to_the_end = std::chrono::ceil<std::chrono::seconds>(std::max(until_, point_.at) - step.at);
      step.lasts = std::max(step.lasts.value_or(0s), to_the_end + rng_.spread(6s, 40s));
    }
    return scenario_.steps.emplace_back(std::move(step));
  }

  bool is_in_line() const {
    const std::optional<Step> own =
        point_.caller ? recorded_.callers[point_.caller.index()].step : std::nullopt;
    return own && !own->beside;
  }

  /// The actor itself, if it is alone.
  const std::string& peer() {
    const std::vector<std::string>& gateways = recorded_.gateways;
    const size_t others = std::max<size_t>(gateways.size(), 2) - 1;
    return gateways[(recorded_.actor_at(point_) + 1 + rng_.index(others)) % gateways.size()];
  }

  std::string other_thread() {
    std::string thread = generator_.any_thread();
    while (thread == subject_) thread = generator_.any_thread();
    return thread;
  }

  const RecordedRun& recorded_;
  const InjectionPoint& target_;
  const Point& point_;
  ShortScenarios& generator_;
  Rng& rng_;
  const std::string& actor_;
  std::string subject_;
  Scenario scenario_;
  // When the added steps may come.
  Time from_;
  Time until_;
};

}  // namespace

Scenario aim(const RecordedRun& recorded, const InjectionPoint& target, ShortScenarios& generator) {
  return AimedScenario{recorded, target, generator}.run();
}

}  // namespace sandglass
