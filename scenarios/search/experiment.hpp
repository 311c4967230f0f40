#pragma once

#include "scenarios/search/injection_points.hpp"
#include "scenarios/search/short_scenarios.hpp"

namespace sandglass {

/// A recorded run's scenario, while it is being changed around one of that run's points.
struct Experiment {
  Experiment(const RecordedRun& run, const InjectionPoint& target, ShortScenarios& draws)
      : recorded(run),
        generator(draws),
        rng(draws.rng()),
        point(run.points[target.point]),
        actor(run.gateways[run.actor_at(point)]),
        subject(target.thread ? run.threads[target.thread.index()].name : draws.any_thread()),
        scenario(run.scenario) {}

  /// Later steps cannot lead up to the point, and only make the run longer.
  void cut_after(Time time) {
    std::erase_if(scenario.steps,
                  [&](const Step& step) { return step.at > time && step.action != Action::Start; });
  }

  /// The step that a caller of the recorded run came by, if it has one.
  const Step* step_of(CallerId caller) const {
    if (!caller || caller.index() >= recorded.callers.size()) return nullptr;
    const std::optional<Step>& step = recorded.callers[caller.index()].step;
    return step ? &*step : nullptr;
  }

  /// That step in the scenario, unless it has been cut or changed.
  Step* kept_step_of(CallerId caller) {
    const Step* step = step_of(caller);
    const auto found = step == nullptr ? scenario.steps.end() : std::ranges::find(scenario.steps, *step);
    return found == scenario.steps.end() ? nullptr : &*found;
  }

  /// A step that does the same, and waits for nothing but its time.
  Step step_like(CallerId caller) const {
    Step step = *step_of(caller);
    step.when.reset();
    step.after = step.within = std::nullopt;
    return step;
  }

  /// How many callers it takes to use up the config's limit.
  int64_t room(int64_t most) const {
    return std::clamp<int64_t>(static_cast<int64_t>(number_or(scenario.config, "replicas", 1)), 1, most);
  }

  /// A conversation that no drawn scenario has.
  static std::string unused_thread(int64_t number) {
    constexpr int64_t most_drawn = 8;
    return thread_name(most_drawn + number);
  }

  static Step suspension(Time at, Trigger trigger, Duration within) {
    return {.at = at,
            .action = Action::Suspend,
            .lasts = longest_stall,
            .when = std::move(trigger),
            .within = within};
  }

  Scenario finish() {
    drop_dangling_steps(scenario);
    sort_steps(scenario);
    return std::move(scenario);
  }

  const RecordedRun& recorded;
  ShortScenarios& generator;
  Rng& rng;
  const Point& point;
  const std::string& actor;   ///< the point's gateway
  const std::string subject;  ///< and its conversation
  Scenario scenario;
};

}  // namespace sandglass
