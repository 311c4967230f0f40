#pragma once

#include "scenarios/shrink/shrink_state.hpp"

namespace sandglass {

enum class Effort : uint8_t {
  Full,
  Bounded,  ///< for slow code: the longer its runs stay, the fewer it gets
  Light,    ///< also bounded, and only enough to tell which faults it needs; its times stay as they are
};

/// Reduces a scenario to the fewest faults, gateways, threads and steps that still break an invariant at
/// the same site, with round times and as few pinned choices as will do. Settings in `pinned` are kept.
/// Nothing if the scenario does not break there in the first place.
std::optional<Scenario> shrink(Simulator& simulator, const Invariant& invariant, const Site& site,
                               Scenario scenario, const Config& pinned, Condition also = {},
                               Effort effort = Effort::Full);

/// The passes, for tests. Each leaves the scenario no more complex than it was.
void shrink_structure(ShrinkState& state);
void shrink_choices(ShrinkState& state);
void shrink_times(ShrinkState& state);

/// Removes what it can from a list: all, then halves, quarters and so on. `try_without(from, to)` tries.
template <class Size, class TryWithout>
void remove_in_chunks(Size size, TryWithout try_without) {
  for (size_t chunk = std::max<size_t>(size() / 2, 1);; chunk = (chunk + 1) / 2) {
    for (size_t from = 0; from < size();) {
      if (!try_without(from, std::min(from + chunk, size()))) from += chunk;
    }
    if (chunk == 1) return;
  }
}

}  // namespace sandglass
