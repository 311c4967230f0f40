#include "scenarios/strategies/aim.hpp"

#include "model/names.hpp"

namespace sandglass {
namespace {

/// A run's ids go by first mention.
std::string name_of(const Scenario& scenario, ThreadId thread) {
  std::vector<std::string_view> names;
  for (const Step& step : scenario.steps) {
    if (is_work(step.action) && !contains(names, step.thread)) names.push_back(step.thread);
  }
  return thread && thread.index() < names.size() ? std::string{names[thread.index()]} : "";
}

/// Moments at which a sandbox is changing hands or state count most.
size_t weight_of(const Opening& opening) {
  if (opening.takeover) return 4;
  switch (opening.moment) {
    case Moment::SendsStop: return 5;
    case Moment::MarksLease:
    case Moment::Creates:
    case Moment::Acquires:
    case Moment::Acquired:
    case Moment::Releases: return 3;
    default: return 1;
  }
}

// A kind of moment is as likely as its weight says, however often it comes.
const Opening& pick(const std::vector<Opening>& openings, Dice& dice) {
  const auto kind_of = [](const Opening& opening) {
    return opening.takeover ? Moment::Enters : opening.moment;
  };
  std::vector<Moment> kinds;
  for (const Opening& opening : openings) {
    if (!contains(kinds, kind_of(opening))) kinds.insert(kinds.end(), weight_of(opening), kind_of(opening));
  }
  const Moment kind = kinds[dice.index(kinds.size())];
  size_t skipped = dice.index(static_cast<size_t>(std::ranges::count(openings, kind, kind_of)));
  return *std::ranges::find_if(
      openings, [&](const Opening& opening) { return kind_of(opening) == kind && skipped-- == 0; });
}

class Experiment {
 public:
  Experiment(Scenario& scenario, const Opening& opening, Sketcher& sketcher)
      : scenario_(scenario),
        opening_(opening),
        sketcher_(sketcher),
        dice_(sketcher.dice()),
        gateways_(gateways_of(scenario)),
        subject_(name_of(scenario, opening.thread)),
        window_(std::max<Duration>(opening.lasts, 10ms)) {
    if (opening.gateway && opening.gateway.index() < gateways_.size())
      actor_ = gateways_[opening.gateway.index()];
    // A fault that comes first may delay the moment.
    when_ = {.at = opening.at, .when = Cue{opening.moment, actor_, subject_}, .within = 70s};
    if (actor_.empty()) actor_ = gateways_[dice_.index(gateways_.size())];
    if (subject_.empty()) subject_ = sketcher.any_thread();
  }

  void add() {
    const bool suspends =
        sketcher_.may_suspend() && opening_.moment != Moment::SandboxEnds && dice_.one_in(4);
    if (suspends) add_suspension();
    const int faults = suspends ? dice_.pick({0, 0, 1}) : dice_.pick({0, 1, 1, 1, 1, 2, 2});
    for (int count = 0; count < faults; ++count) add_fault();
    for (int count = dice_.pick({1, 1, 2}); count > 0; --count) add_caller();
  }

 private:
  void add_suspension() {
    const int64_t place = dice_.between(0, 5);
    if (place <= 1) {
      // The locks that lead up to the moment, or follow it.
      when_.at = std::max(Time{}, opening_.at - dice_.pick<Duration>({0ms, 2ms}));
      when_.when = Cue{.moment = Moment::Locks, .on = actor_, .nth = dice_.between(1, 4)};
    } else if (place == 2) {
      // The edge of whichever timer fires next on some gateway.
      when_.at += dice_.spread(30ms, 60s);
      if (dice_.one_in(2)) actor_ = peer();
      when_.when =
          Cue{.moment = dice_.pick({Moment::Locks, Moment::Calls}), .on = actor_, .nth = dice_.between(1, 4)};
    }
    Step& suspension = scenario_.steps.emplace_back(when_);
    suspension.action = Action::Suspend;
    suspension.lasts = longest_stall;
    window_ = longest_stall / 2;
    suspends_ = true;
  }

  void add_fault() {
    const std::string gateway = dice_.one_in(3) ? peer() : actor_;
    std::optional<Step> fault = sketcher_.fault(scenario_, when_, gateway, subject_);
    if (!fault) return;
    const Duration lasts = fault->takes > 1s ? *fault->takes : fault->lasts.value_or(0s);
    // One that waits for the next call must be there before it. One that lasts may have begun already.
    const bool waits = fault->action == Action::SlowStart || fault->action == Action::SlowStop;
    if (waits || (lasts > 0s && dice_.one_in(4))) {
      const Duration early = waits ? 1s : dice_.spread(100ms, lasts);
      fault->at = std::max(Time{}, when_.at - early);
      fault->when.reset();
      fault->within.reset();
    } else if (dice_.one_in(3)) {
      fault->after = dice_.between(0s, window_);
      earliest_ = std::max(earliest_, *fault->after);
    }
    if (waits) window_ = std::max(window_, lasts);
    longest_fault_ = std::max(longest_fault_, lasts);
    scenario_.steps.push_back(std::move(*fault));
  }

  void add_caller() {
    Step step = when_;
    const int64_t reach = dice_.between(0, 5);
    Duration latest = window_;
    if (reach == 0) latest = dice_.spread(4s, 5min);
    if (reach == 1) latest = std::max(window_, longest_fault_ + 10s);
    if (earliest_ > 0s || !dice_.one_in(6))
      step.after = dice_.between(earliest_, std::max(earliest_, latest));
    // One that wants the same sandbox, or one that wants its room.
    const bool same_thread = !dice_.one_in(opening_.takeover ? 2 : 4);
    const std::string thread = same_thread ? subject_ : other_thread();
    const bool on_actor = dice_.between(1, 3) <= (suspends_ ? 2 : 1);
    const std::string gateway = on_actor ? actor_ : peer();
    step = sketcher_.caller(scenario_, std::move(step), gateway, thread);
    // It must still be there when whatever it has met comes to an end.
    if (same_thread && step.action == Action::Turn && !dice_.one_in(4))
      step.lasts = std::max(step.lasts.value_or(0s), window_ + dice_.spread(5s, 80s));
    scenario_.steps.push_back(std::move(step));
    if (suspends_ && dice_.one_in(2)) hold_newcomer(gateway, thread);
  }

  /// So that the task that was held first goes on while the newcomer is in the middle of its work.
  void hold_newcomer(const std::string& gateway, const std::string& thread) {
    const Moment moment = dice_.pick({Moment::Acquired, Moment::Acquired, Moment::TakesLease});
    scenario_.steps.push_back({.at = when_.at,
                               .action = Action::Suspend,
                               .lasts = longest_stall,
                               .when = Cue{moment, gateway, thread},
                               .within = 70s});
  }

  std::string peer() {
    const size_t index = dice_.index(gateways_.size());
    return gateways_[gateways_[index] == actor_ ? (index + 1) % gateways_.size() : index];
  }

  std::string other_thread() {
    std::string thread = sketcher_.any_thread();
    while (thread == subject_) thread = sketcher_.any_thread();
    return thread;
  }

  Scenario& scenario_;
  const Opening& opening_;
  Sketcher& sketcher_;
  Dice& dice_;
  std::vector<std::string> gateways_;
  std::string actor_;
  std::string subject_;
  Step when_;
  Duration window_;
  Duration earliest_{};
  Duration longest_fault_{};
  bool suspends_ = false;
};

}  // namespace

Scenario aim(Scenario scenario, const std::vector<Opening>& openings, Sketcher& sketcher) {
  Experiment{scenario, pick(openings, sketcher.dice()), sketcher}.add();
  drop_dangling_steps(scenario);
  sort_steps(scenario);
  return scenario;
}

}  // namespace sandglass
