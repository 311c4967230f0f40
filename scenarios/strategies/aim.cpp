#include "scenarios/strategies/aim.hpp"

#include <algorithm>

// The odds here were tuned on the guards of bench/guards.py. Halving or doubling one changes little.
namespace sandglass {
namespace {

class Experiment {
 public:
  Experiment(const Played& played, const Opening& opening, Sketcher& sketcher)
      : played_(played),
        opening_(opening),
        point_(played.points[opening.point]),
        sketcher_(sketcher),
        dice_(sketcher.dice()),
        actor_(played.gateways[point_.gateway.index()]),
        subject_(opening.thread ? played.threads[opening.thread.index()].name : sketcher.any_thread()),
        scenario_(played.scenario),
        from_(point_.at),
        until_(point_.at) {}

  Scenario run() && {
    // Later steps cannot lead up to the opening, and only make the run longer.
    std::erase_if(scenario_.steps,
                  [&](const Step& step) { return step.at > point_.at && step.action != Action::Start; });
    const int64_t roll = sketcher_.may_suspend() ? dice_.between(1, 100) : 100;
    if (roll <= 32) {
      hold_the_opening();
    } else if (roll <= 46) {
      hold_a_newcomer();
    } else {
      surround();
    }
    drop_dangling_steps(scenario_);
    sort_steps(scenario_);
    return std::move(scenario_);
  }

 private:
  void hold_the_opening() {
    const Step held = step_at_point(played_.points, point_nearby(), played_.gateways);
    suspend(held.at, *held.when);
    from_ = held.at + 1ms;
    until_ = from_ + longest_stall * 4 / 5;
    if (dice_.percent(10)) add_fault();
    if (dice_.percent(35)) add_caller(actor_);
    const Step& newcomer = add_caller(dice_.percent(75) ? actor_ : peer());
    // The task that was held first then goes on while the newcomer is in the middle of its work.
    if (dice_.one_in(2)) hold(newcomer);
  }

  void hold_a_newcomer() {
    from_ = std::max(Time{}, point_.at - longest_stall * 4 / 5);
    hold(add_caller(dice_.percent(80) ? actor_ : peer()));
  }

  void hold(const Step& newcomer) {
    Cue cue{dice_.pick({Moment::Acquired, Moment::Locks}), newcomer.on, newcomer.thread};
    if (cue.moment == Moment::Locks) cue.nth = dice_.between(1, 12);
    suspend(newcomer.at, std::move(cue));
  }

  void suspend(Time at, Cue cue) {
    scenario_.steps.push_back(
        {.at = at, .action = Action::Suspend, .lasts = longest_stall, .when = std::move(cue), .within = 1s});
  }

  /// The call, or one of the locks that its task takes just before or after it.
  size_t point_nearby() {
    const std::vector<Point>& points = played_.points;
    std::vector<size_t> near{opening_.point};
    for (const int way : {-1, 1}) {
      const Time edge = way < 0 ? point_.at : point_.at + opening_.lasts;
      int left = dice_.pick({1, 2, 4});
      for (size_t index = opening_.point + way; index < points.size() && left > 0; index += way) {
        const Point& point = points[index];
        if ((point.at - edge) * way > longest_stall) break;
        if (point.task != point_.task) continue;
        if (point.moment == Moment::Calls) break;
        near.push_back(index);
        --left;
      }
    }
    return near[dice_.index(near.size())];
  }

  void surround() {
    const Duration reach = dice_.spread(400ms, 50s);
    if (dice_.one_in(3)) {
      from_ = std::max(Time{}, from_ - reach);
      until_ -= 1us;
    } else {
      until_ += opening_.lasts > 1s && dice_.one_in(3) ? opening_.lasts : reach;
    }
    const int faults = dice_.pick({0, 1, 1, 1, 1, 2});
    for (int count = faults; count > 0; --count) add_fault();
    const int callers = faults > 0 && dice_.percent(15) ? 0 : dice_.pick({1, 2});
    for (int count = callers; count > 0; --count) add_caller(dice_.percent(35) ? actor_ : peer());
  }

  Time some_time() { return from_ + dice_.between(0s, std::max(until_ - from_, Duration{0})); }

  void add_fault() {
    const std::string& gateway = dice_.one_in(4) ? peer() : actor_;
    const Step timing{.at = some_time()};
    std::optional<Step> fault = sketcher_.fault(scenario_, timing, gateway, subject_);
    if (!fault) return;
    // A gateway that stays down turns the callers away.
    const bool restarts = fault->action == Action::Crash || fault->action == Action::Shutdown;
    if (restarts && dice_.percent(70)) fault->lasts = 1s;
    if (fault->action == Action::SlowStart || fault->action == Action::SlowStop) {
      // It waits for the next call of its kind, so it must be there first. Callers then have longer to come.
      fault->at = std::max(Time{}, std::min(from_, point_.at - 5s));
      if (until_ > point_.at) until_ = std::max(until_, point_.at + *fault->takes);
    } else if (fault->lasts && dice_.one_in(2)) {
      const Duration under_way = dice_.between(0s, std::clamp(until_ - from_, Duration{0}, *fault->lasts));
      fault->at = std::max(Time{}, point_.at - 1us - under_way);
    }
    scenario_.steps.push_back(std::move(*fault));
  }

  /// One that wants the same sandbox, or one that wants its room.
  const Step& add_caller(const std::string& gateway) {
    const bool same_thread = dice_.percent(gateway == actor_ ? 65 : 80);
    const std::string thread = same_thread ? subject_ : other_thread();
    const Step timing{.at = some_time()};
    Step step = sketcher_.caller(scenario_, timing, gateway, thread);
    // Only here can it be cancelled while it waits for another caller's lock.
    if (same_thread && gateway == actor_) sketcher_.maybe_cancel(step);
    if (same_thread && step.action == Action::Turn && dice_.percent(75)) {
      // It must still be there when whatever it has met comes to an end.
      const auto to_the_end = std::chrono::ceil<std::chrono::seconds>(std::max(until_, point_.at) - step.at);
      step.lasts = std::max(step.lasts.value_or(0s), to_the_end + dice_.spread(6s, 40s));
    }
    return scenario_.steps.emplace_back(std::move(step));
  }

  /// The actor itself, if it is alone.
  const std::string& peer() {
    const std::vector<std::string>& gateways = played_.gateways;
    const size_t others = std::max<size_t>(gateways.size(), 2) - 1;
    return gateways[(point_.gateway.index() + 1 + dice_.index(others)) % gateways.size()];
  }

  std::string other_thread() {
    std::string thread = sketcher_.any_thread();
    while (thread == subject_) thread = sketcher_.any_thread();
    return thread;
  }

  const Played& played_;
  const Opening& opening_;
  const Point& point_;
  Sketcher& sketcher_;
  Dice& dice_;
  const std::string& actor_;
  std::string subject_;
  Scenario scenario_;
  // When the added steps may come.
  Time from_;
  Time until_;
};

}  // namespace

Scenario aim(const Played& played, const Opening& opening, Sketcher& sketcher) {
  return Experiment{played, opening, sketcher}.run();
}

}  // namespace sandglass
