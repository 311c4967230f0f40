#include <array>

#include "scenarios/shrink/shrinker.hpp"

// Fewer pinned choices, and earlier, shorter and rounder times.
namespace sandglass {
namespace {

/// Past this many pins, a seed is easier to read.
constexpr size_t most_pins = 200;
constexpr std::array<Duration, 7> round_units{1min, 10s, 5s, 1s, 100ms, 10ms, 1ms};

/// Tries `value` rounded down and up, to coarser units first. `try_value` takes one that works.
template <class TryValue>
void round_off(Duration value, Duration coarsest, TryValue try_value) {
  for (const Duration unit : round_units) {
    if (unit > coarsest) continue;
    const Duration toward_zero = value / unit * unit;
    if (toward_zero == value) return;
    if (try_value(toward_zero) || try_value(toward_zero + (value < 0s ? -unit : unit))) return;
  }
}

void replace_seed_with_pins(ShrinkState& state) {
  const Scenario seeded = state.scenario();
  const Pins made = state.rerun().choices_made;
  if (!state.try_change([&](Scenario& scenario) { scenario.choices = Choices{std::nullopt, made}; })) return;
  for (const ChoiceInfo& kind : choice_kinds()) {
    state.try_change([&](Scenario& scenario) {
      std::erase_if(scenario.choices->pins, [&](const auto& pin) { return pin.first.choice == kind.choice; });
    });
  }
  if (state.scenario().choices->pins.size() > most_pins) state.consider(seeded, false);
}

/// Moves step `index` and all after it earlier.
void close_gap(ShrinkState& state, size_t index) {
  const auto gap = [&] {
    const auto& steps = state.scenario().steps;
    return steps[index].at - (index == 0 ? Time{} : steps[index - 1].at);
  };
  const auto shift = [&](Duration by) {
    return state.try_change([&](Scenario& scenario) {
      for (size_t later = index; later < scenario.steps.size(); ++later) scenario.steps[later].at -= by;
    });
  };
  // Whole minutes keep each step's place among the providers' periodic checks.
  for (auto minutes = gap() / 1min; minutes > 0;) {
    minutes = shift(minutes * 1min) ? std::min(minutes, gap() / 1min) : minutes / 2;
  }
  if (index == 0 && gap() > 0s) shift(gap());
}

void shorten(ShrinkState& state, size_t index, std::optional<Duration> Step::*member) {
  const std::optional<Duration> value = state.scenario().steps[index].*member;
  if (!value) return;
  const auto try_value = [&](Duration candidate) {
    return candidate != 0s &&
           state.try_change([&](Scenario& scenario) { scenario.steps[index].*member = candidate; });
  };
  for (const Duration shorter : std::array<Duration, 5>{10s, 30s, 1min, 2min, 5min}) {
    if (shorter < *value && try_value(shorter)) return;
  }
  // Rounding up by more would take a fault out of its profile.
  round_off(*value, std::max<Duration>(abs(*value) / 4, 1s), try_value);
}

}  // namespace

void shrink_choices(ShrinkState& state) {
  if (state.try_change([](Scenario& scenario) { scenario.choices.emplace(); })) return;
  if (state.scenario().choices->seed) replace_seed_with_pins(state);
  remove_in_chunks([&] { return state.scenario().choices->pins.size(); },
                   [&](size_t from, size_t to) {
                     return state.try_change([&](Scenario& scenario) {
                       Pins& pins = scenario.choices->pins;
                       pins.erase(std::next(pins.begin(), static_cast<long>(from)),
                                  std::next(pins.begin(), static_cast<long>(to)));
                     });
                   });
  const Pins pins = state.scenario().choices->pins;
  for (const auto& pin : pins) {
    const ChoiceInfo& kind = info(pin.first.choice);
    if (!kind.is_duration) continue;
    round_off(Duration{pin.second}, 1s, [&](Duration rounder) {
      return rounder.count() >= kind.low && rounder.count() <= kind.high &&
             state.try_change(
                 [&](Scenario& scenario) { scenario.choices->pins[pin.first] = rounder.count(); });
    });
  }
}

void shrink_times(ShrinkState& state) {
  const size_t count = state.scenario().steps.size();
  for (size_t index = 0; index < count; ++index) close_gap(state, index);
  for (size_t index = 0; index < count; ++index) {
    for (const auto member : {&Step::lasts, &Step::takes, &Step::by, &Step::cancel_after})
      shorten(state, index, member);
  }
  for (size_t index = 0; index < count; ++index) {
    round_off(state.scenario().steps[index].at.time_since_epoch(), 10s, [&](Duration rounder) {
      return state.try_change([&](Scenario& scenario) { scenario.steps[index].at = Time{rounder}; });
    });
  }
}

}  // namespace sandglass
