#pragma once

#include <fmt/core.h>

#include "providers/deer_flow/aio/event_loop.hpp"
#include "providers/deer_flow/aio/guards.hpp"
#include "providers/deer_flow/aio/provider.hpp"

// A native copy of deer-flow's AIO provider at f1f4af99b. It makes the same calls in the same order, and
// its frames carry upstream's function names, so that a race has the same id here and in the real code.
namespace sandglass::aio {

/// What every part of one gateway's provider works with.
struct Environment {
  Environment(const Services& world, const Scenario& scenario)
      : services(world),
        runtime(world.runtime),
        config(scenario.config),
        settings(config, *scenario.provider),
        switched_off(native.guards_named<Guard>(scenario.without)),
        switched_on(native.fixes_named<Fix>(scenario.with)),
        detailed(runtime.detailed()) {}

  bool has(Guard guard) const { return !switched_off.contains(guard); }
  bool has(Fix fix) const { return switched_on.contains(fix); }

  /// Upstream never blocks while it holds the provider's lock. So taking that lock is a scheduling
  /// point, and what follows is atomic up to the next point or call.
  void critical_section() const { runtime.checkpoint(); }

  template <class... Values>
  void log(std::string_view level, fmt::format_string<Values...> format, Values&&... values) const {
    if (detailed) runtime.log(level, fmt::format(format, std::forward<Values>(values)...));
  }

  const Services& services;
  Runtime& runtime;
  const Config& config;
  const Settings settings;
  const EnumSet<Guard> switched_off;
  const EnumSet<Fix> switched_on;
  const bool detailed;
  mutable EventLoop loop;
};

}  // namespace sandglass::aio
