#include "logs/failure_text.hpp"
#include "logs/mutation.hpp"
#include "model/basics/names.hpp"
#include "scenarios/generate/draws.hpp"
#include "sim/run/callers.hpp"

namespace sandglass {
namespace {

class Mutator {
 public:
  Mutator(Guess& guess, const Discrepancy& place, Rng& rng)
      : scenario_(guess.scenario),
        steps_(scenario_.steps),
        cues_(guess.cues),
        place_(place),
        rng_(rng),
        gateways_(gateways_of(scenario_)) {}

  void move_step() {
    Step& step = step_near([](const Step& /*any*/) { return true; });
    const Duration reach = rng_.spread(50ms, is_fault(step.action) ? 60s : 8s);
    const Duration by = rng_.between(-reach, reach);
    if (step.lasts && rng_.one_in(2)) {
      step.lasts = std::max(Duration{0}, *step.lasts + by);
    } else {
      step.at = std::max(Time{}, step.at + by);
    }
  }

  void change_calls() {
    Step& turn = step_near([&](const Step& step) { return step.action == plain_work_; });
    if (turn.action == plain_work_) turn.takes = rng_.spread(50ms, rng_.one_in(4) ? 8min : 3s);
  }

  /// A thread's later turns often stay where this one was, so they may move with it.
  void change_gateway() {
    const Step chosen = step_near([](const Step& step) { return !step.on.empty(); });
    const std::string& other = any_gateway();
    const bool with_later = rng_.one_in(2);
    for (Step& step : steps_) {
      const bool follows =
          with_later && step.thread == chosen.thread && step.at > chosen.at && !step.on.empty();
      if (step == chosen || (follows && step.on == chosen.on)) {
        if (!step.on.empty()) step.on = other;
      } else if (follows && step.on == other) {
        step.on = chosen.on;
      }
    }
  }

  /// A gateway that seems new may be an old one come back.
  void make_restart() {
    const Step start = step_near([](const Step& step) { return step.action == Action::Start; });
    const std::string& old = any_gateway();
    if (start.action != Action::Start || old == start.on) return;
    for (Step& step : steps_) {
      if (step.on == start.on && step.at >= start.at) step.on = old;
    }
    steps_.push_back(
        {.at = std::max(Time{}, start.at - rng_.spread(500ms, 4min)), .action = Action::Crash, .on = old});
  }

  void add_silent_step() {
    Step step{.at = std::max(Time{}, place_.at + 1s - rng_.spread(500ms, 64s))};
    step.action =
        rng_.pick({Action::RedisEvict, Action::RedisEvict, Action::RedisFlush, Action::RedisOutage,
                   Action::ContainerDies, Action::Crash, Action::SlowStart, Action::SlowStop, Action::Turn});
    if (step.action == Action::ContainerDies && scenario_.backend == Backend::Provisioner)
      step.action = Action::PlatformEvicts;
    if (step.action == Action::Turn) step.action = plain_work_;
    if (!has_table_ && is_fault(step.action)) {
      const std::vector<Action> possible =
          faults_of({.base = scenario_, .profile = rng_.pick({Profile::Standard, Profile::Hostile})});
      if (possible.empty()) return;
      step.action = possible[rng_.index(possible.size())];
      draw_severity(step, scenario_, Profile::Hostile, rng_);
    }
    if (!cues_.empty() && (step.action == Action::SlowStart || step.action == Action::SlowStop))
      return move_cue();
    if (is_fault(step.action) && !can_strike(step.action, scenario_)) return;
    const ActionInfo& action = info(step.action);
    if (action.required.contains(Field::Thread) || action.optional.contains(Field::Thread)) {
      const bool as_placed = !place_.thread.empty() && !rng_.one_in(4);
      step.thread =
          as_placed ? place_.thread : step_near([](const Step& one) { return is_work(one.action); }).thread;
      if (step.thread.empty()) return;
    }
    if (action.required.contains(Field::On))
      step.on = contains(gateways_, place_.on) && rng_.one_in(2) ? place_.on : any_gateway();
    if (action.required.contains(Field::For)) step.lasts = rng_.spread(1s, 2min);
    if (action.required.contains(Field::Takes)) step.takes = rng_.between(10s, 110s);
    steps_.push_back(std::move(step));
  }

  /// A run that is cancelled or fails logs no release.
  void change_ending() {
    Step& turn = step_near([](const Step& step) { return step.action == Action::Turn; });
    // To have it end unseen would explain away what then befell its sandbox.
    const bool may_be_harmed = std::ranges::any_of(scenario_.log, [&](const LogEntry& entry) {
      return entry.event == LogEvent::CallFailed && (entry.on.empty() || entry.on == turn.on) &&
             entry.at.value_or(turn.at) >= turn.at;
    });
    if (turn.action != Action::Turn || may_be_harmed) return;
    turn.fails = !turn.fails;
    if (turn.fails && rng_.one_in(2)) turn.lasts = rng_.between(0s, turn.lasts.value_or(0s));
  }

  /// Only for a log that has a failure which these could be behind.
  void add_server_fault() {
    const Action action =
        rng_.pick({Action::SessionLost, Action::SandboxErrors, Action::ExitsEarly, Action::PortUnbindable});
    if (!applies(info(action), *scenario_.provider, scenario_.backend)) return;
    const bool is_of_start = action == Action::ExitsEarly || action == Action::PortUnbindable;
    Step step{.at = std::max(Time{}, place_.at - rng_.spread(500ms, is_of_start ? 128s : 8s)),
              .action = action};
    if (!is_of_start) step.lasts = rng_.spread(2s, 30s);
    steps_.push_back(std::move(step));
  }

  void drop_step() {
    const Step& step = step_near([&](const Step& one) { return is_fault(one.action) || rng_.one_in(3); });
    if (steps_.size() > 1) steps_.erase(steps_.begin() + (&step - steps_.data()));
  }

  void change_choice() {
    if (!cues_.empty()) return move_cue();
    const Choice choice = rng_.pick({Choice::ReadyTime, Choice::StopTime, Choice::ThinkTime});
    const std::string& thread = step_near([](const Step& step) { return is_work(step.action); }).thread;
    const auto use = static_cast<uint32_t>(rng_.between(1, 4));
    scenario_.choices->pins[{thread, choice, use}] =
        rng_.between(Duration{info(choice).low}, Duration{info(choice).high}).count();
  }

  void change_setting(const Config& known) {
    if (!has_table_) return redraw_setting(known);
    const bool replicas = rng_.one_in(2);
    const char* key = replicas ? "replicas" : "idle_timeout";
    if (!known.contains(key))
      scenario_.config[key] =
          replicas ? rng_.pick({1.0, 2.0, 3.0, 10.0}) : rng_.pick({60.0, 120.0, 300.0, 600.0, 1800.0});
  }

 private:
  void move_cue() {
    const Time near = place_.at - rng_.spread(100ms, 30s) + 1s;
    Cue& cue = *std::ranges::min_element(cues_, {}, [&](const Cue& each) {
      return abs(each.at - near) / (each.owner == place_.thread ? 8 : 1);
    });
    const Duration reach = rng_.spread(100ms, 4s);
    if (cue.choice == Choice::SubagentShare) {
      cue.value = std::clamp<int64_t>(cue.value + rng_.between(-3, 3), 0, 100);
    } else {
      cue.at += rng_.between(-reach, reach);
    }
  }

  void redraw_setting(const Config& known) {
    Scenario drawn = scenario_;
    drawn.config = known;
    scenario_.provider->application->draws.tight_config({.base = drawn}, gateways_.size(), drawn, rng_);
    for (const auto& [key, value] : drawn.config) {
      if (rng_.one_in(2)) scenario_.config[key] = value;
    }
  }

  const std::string& any_gateway() { return gateways_[rng_.index(gateways_.size())]; }

  /// One of the steps that fit, the likelier the nearer it is to the place. Any step if none fits.
  template <class Fits>
  Step& step_near(Fits fits) {
    std::vector<Step*> fitting;
    for (Step& step : steps_) {
      if (fits(step)) fitting.push_back(&step);
    }
    if (fitting.empty()) return steps_.front();
    std::ranges::stable_sort(fitting, {}, [&](const Step* step) {
      const Duration away = abs(step->at - place_.at);
      return (step->at > place_.at + 2s ? 8 * away : away) / (step->thread == place_.thread ? 8 : 1);
    });
    size_t rank = 0;
    while (rank + 1 < fitting.size() && !rng_.one_in(3)) ++rank;
    return *fitting[rank];
  }

  Scenario& scenario_;
  std::vector<Step>& steps_;
  std::vector<Cue>& cues_;
  const Discrepancy& place_;
  Rng& rng_;
  std::vector<std::string> gateways_;
  const Action plain_work_ = scenario_.provider->application->callers.steps.front().action;
  /// With a table, the faults and settings that a log leaves unsaid are known.
  const bool has_table_ = scenario_.provider->logs != nullptr;
};

}  // namespace

Action death_in(const Scenario& scenario) {
  for (const Action death : {Action::ContainerDies, Action::PlatformEvicts}) {
    if (applies(info(death), *scenario.provider, scenario.backend)) return death;
  }
  return Action::LifetimeReap;
}

std::vector<Discrepancy> discrepancies(const Ledger& ledger, const MatchScore& match_score) {
  const std::vector<LogEntry>& log = ledger.scenario.log;
  std::vector<Discrepancy> places;
  const auto add = [&](size_t index) {
    // With no stamp, an entry is placed at the run's line for the one before it.
    const auto next = std::ranges::upper_bound(match_score.pairs, index, {}, &MatchScore::Pair::entry);
    const Time guessed = next == match_score.pairs.begin() ? Time{} : ledger.time_of(std::prev(next)->line);
    places.push_back({log[index].at.value_or(guessed), log[index].on, log[index].thread});
  };
  for (const size_t index : match_score.missing) add(index);
  for (const LogEntry& line : match_score.extra) places.push_back({*line.at, line.on, line.thread});
  for (size_t index = 0; index < match_score.pairs.size(); ++index) {
    const MatchScore::Pair& pair = match_score.pairs[index];
    if (pair.late != 0s || (index > 0 && before(pair.line, match_score.pairs[index - 1].line)))
      add(pair.entry);
  }
  for (size_t index = 0; index < log.size() && places.size() == index; ++index) add(index);
  std::ranges::stable_sort(places, {}, &Discrepancy::at);
  return places;
}

void mutate_near(Guess& guess, const Discrepancy& place, const Config& known, Rng& rng) {
  const Scenario& scenario = guess.scenario;
  const bool gateways_open = std::ranges::any_of(scenario.log, &std::string::empty, &LogEntry::on);
  Mutator mutator{guess, place, rng};
  const bool has_errors = std::ranges::any_of(scenario.log, [](const LogEntry& entry) {
    return entry.event >= LogEvent::CallFailed && !entry.text.empty() && !is_unreachable(entry.text);
  });
  if (has_errors && rng.one_in(10)) return mutator.add_server_fault();
  if (rng.one_in(10)) return mutator.change_ending();
  const int64_t pick = rng.between(0, gateways_open ? 21 : 15);
  if (pick < 4) return mutator.move_step();
  if (pick < 10) return mutator.add_silent_step();
  if (pick < 12) return mutator.drop_step();
  if (pick < 13) return mutator.change_calls();
  if (pick < 15) return mutator.change_choice();
  if (pick < 16) return mutator.change_setting(known);
  if (pick < 17) return mutator.make_restart();
  mutator.change_gateway();
}

}  // namespace sandglass
