#include "campaign/gate/variations.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "model/catalog/fault.hpp"
#include "scenarios/search/short_scenarios.hpp"

namespace sandglass {
namespace {

/// Longer than a caller's acquire and release usually take.
constexpr Duration pause = 10s;
/// Of those just before a harm, each of which may be the first that a drift has come between.
constexpr size_t most_steps_to_shift = 8;

size_t first_to_shift(size_t steps) {
  return std::max(steps, most_steps_to_shift + 1) - most_steps_to_shift;
}

}  // namespace

std::vector<Scenario> with_other_nths(const Scenario& example) {
  std::vector<Scenario> others;
  for (size_t index = 0; index < example.steps.size(); ++index) {
    const Step& step = example.steps[index];
    if (!is_timed_to_the_moment(step)) continue;
    for (const int64_t more : {-1, 1, -2, 2}) {
      if (step.when->nth + more >= 1) others.emplace_back(example).steps[index].when->nth += more;
    }
  }
  return others;
}

std::vector<Scenario> with_longer_callers(const Scenario& example) {
  std::vector<Scenario> others;
  if (std::ranges::count(example.steps, Action::Stall, &Step::action) == 0) return others;
  for (const Duration more : {1s, 2s, 4s}) {
    for (Step& step : others.emplace_back(example).steps) {
      if (step.lasts && (is_work(step.action) || step.action == Action::Stall)) *step.lasts += more;
    }
  }
  return others;
}

std::vector<Scenario> with_a_step_less(const Scenario& example) {
  std::vector<Scenario> others;
  for (size_t index = 0; index < example.steps.size(); ++index) {
    const Action action = example.steps[index].action;
    // What a side does about a gateway's end is no accident.
    if ((!is_work(action) && !is_fault(action)) || action == Action::Crash || action == Action::Shutdown)
      continue;
    std::vector<Step>& steps = others.emplace_back(example).steps;
    steps.erase(steps.begin() + static_cast<ptrdiff_t>(index));
  }
  return others;
}

std::vector<Scenario> without_the_past(const Scenario& example) {
  std::vector<Scenario> others;
  Scenario rest = example;
  Time gone{};
  for (size_t index = 0; index + 1 < example.steps.size(); ++index) {
    const Step& step = example.steps[index];
    if (step.action == Action::Start) continue;
    if (!is_work(step.action) || step.when) break;
    rest.steps.erase(std::ranges::find(rest.steps, step));
    gone = std::max(gone, step.at + step.lasts.value_or(0s) + pause);
    if (example.steps[index + 1].at >= gone) others.push_back(rest);
  }
  return others;
}

std::vector<Scenario> with_a_shorter_pause(const Scenario& example) {
  std::vector<Scenario> others;
  for (size_t index = first_to_shift(example.steps.size()); index < example.steps.size(); ++index) {
    const Step& last = example.steps[index - 1];
    const Duration gap = example.steps[index].at - last.at - last.lasts.value_or(0s);
    if (gap <= pause) continue;
    for (Step& step : std::span{others.emplace_back(example).steps}.subspan(index)) step.at -= gap - pause;
  }
  return others;
}

std::vector<Scenario> with_another_lead_up(const Scenario& example) {
  std::vector<Scenario> others;
  for (const Duration most : std::array<Duration, 3>{100ms, 1s, 5s}) {
    for (Step& step : others.emplace_back(example).steps) {
      if (!step.when) continue;
      const Duration sooner = std::min(most, step.at - Time{});
      step.at -= sooner;
      if (step.within) *step.within += sooner;
    }
  }
  for (size_t index = first_to_shift(example.steps.size()); index < example.steps.size(); ++index) {
    if (example.steps[index].at - example.steps[index - 1].at < pause) continue;
    for (const Duration shift : {-1s, 1s}) {
      for (Step& step : std::span{others.emplace_back(example).steps}.first(index)) {
        if (step.action != Action::Start) step.at = std::max(Time{}, step.at + shift);
      }
    }
  }
  std::erase(others, example);
  for (Scenario& other : others) sort_steps(other);
  return others;
}

std::vector<Scenario> with_faults_at_their_calls(const Scenario& example, const Trace& trace) {
  constexpr EnumSet<Effect> failures{Effect::StoreFailed, Effect::BackendFailed, Effect::ReplyLost};
  std::vector<Scenario> others;
  for (size_t index = 0; index < example.steps.size(); ++index) {
    const Step& step = example.steps[index];
    if (step.when || !is_fault(step.action) || !failures.contains(fault_of(step.action).effect)) continue;
    const auto failed = std::ranges::find_if(trace.events, [&](const Event& event) {
      const auto* call = event.as<event::Call>();
      return call != nullptr && call->status >= Status::Refused && event.gateway && event.at >= step.at;
    });
    if (failed == trace.events.end()) continue;
    const std::string_view operation = trace.text(failed->as<event::Call>()->operation);
    Trigger trigger{.moment = TriggerEvent::Calls,
                    .on = std::string{trace.name(failed->gateway)},
                    .call = std::string{operation}};
    trigger.nth += std::count_if(trace.events.begin(), failed, [&](const Event& event) {
      const auto* call = event.as<event::Call>();
      return call != nullptr && trace.text(call->operation) == operation && event.gateway == failed->gateway;
    });
    Scenario& other = others.emplace_back(example);
    Step& fault = other.steps[index];
    fault.when = std::move(trigger);
    fault.within = std::exchange(fault.at, Time{}) - Time{} + all_timers_of(example);
    sort_steps(other);
  }
  return others;
}

std::vector<Scenario> with_steps_after_their_stop(const Scenario& example, const Trace& trace, Time end) {
  Trigger trigger{.moment = TriggerEvent::SendsStop, .nth = 0};
  Time previous{};
  Time sent{};
  for (const Event& event : trace.events) {
    if (event.at > end || event.as<event::StopSent>() == nullptr) continue;
    ++trigger.nth;
    previous = std::exchange(sent, event.at);
  }
  if (trigger.nth == 0) return {};
  Scenario other = example;
  for (Step& step : other.steps) {
    if (step.when || step.at <= previous) continue;
    if (step.at > sent) {
      step.when = trigger;
      step.after = std::exchange(step.at, Time{}) - sent;
      step.within = sent - Time{} + all_timers_of(example);
    } else if (step.action == Action::SlowStop) {
      step.at = previous + 1us;
    }
  }
  sort_steps(other);
  if (other == example) return {};
  std::vector others{other};
  const std::vector<std::string> gateways = gateways_of(example);
  for (size_t turn = 1; turn < gateways.size(); ++turn) {
    for (Step& step : others.emplace_back(other).steps) {
      if (step.when != trigger || step.on.empty()) continue;
      const auto index = static_cast<size_t>(std::ranges::find(gateways, step.on) - gateways.begin());
      step.on = gateways[(index + turn) % gateways.size()];
    }
  }
  return others;
}

Scenario stretched(Scenario example, double factor) {
  const auto times = [&](Duration span) {
    return std::chrono::round<std::chrono::milliseconds>(span * factor);
  };
  for (Step& step : example.steps) {
    step.at = Time{times(step.at - Time{})};
    for (std::optional<Duration>* span : {&step.lasts, &step.takes}) {
      if (*span) *span = times(**span);
    }
  }
  return example;
}

std::vector<Scenario> with_later_steps_shifted(const Scenario& example, Time end, Duration shift) {
  std::vector<Scenario> others;
  const auto steps = static_cast<size_t>(
      std::ranges::count_if(example.steps, [&](const Step& step) { return step.at <= end; }));
  for (size_t first = first_to_shift(steps); first < steps; ++first) {
    Scenario& other = others.emplace_back(example);
    for (Step& step : std::span{other.steps}.subspan(first)) step.at = std::max(Time{}, step.at + shift);
    sort_steps(other);
  }
  return others;
}

}  // namespace sandglass
