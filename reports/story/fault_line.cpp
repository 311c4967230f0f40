#include <fmt/core.h>

#include "reports/story/narrator.hpp"

namespace sandglass {

Line fault_line(const Step& step, Backend backend) {
  constexpr auto gateway = Line::Place::Gateway;
  constexpr auto store = Line::Place::Store;
  constexpr auto platform = Line::Place::Backend;
  const auto line = [](Line::Place lane, std::string text) {
    return Line{std::move(text), Weight::Essential, "fault", lane};
  };
  const std::string lasts = format_duration(step.lasts.value_or(0s));
  const std::string takes = format_duration(step.takes.value_or(0s));
  const std::string only = step.on.empty() ? "" : fmt::format(", for {} only", step.on);
  const std::string sandbox = fmt::format("{}'s {}", step.thread, info(backend).unit);
  switch (step.action) {
    case Action::Crash: return line(gateway, "crashes");
    case Action::Shutdown: return line(gateway, "begins to shut down");
    case Action::Stall: return line(gateway, fmt::format("stalls now and then for {}", lasts));
    case Action::Pause: return line(gateway, fmt::format("stands still for {}", lasts));
    case Action::Suspend:
      return line(gateway, step.lasts ? "has one task stand still for " + lasts : "has one task stand still");
    case Action::ClockJump:
      return line(gateway, fmt::format("has its clock jump by {}", format_duration(*step.by)));
    case Action::LostReply: return line(gateway, "loses the reply to a call that took effect");
    case Action::RedisFlush: return line(store, "is flushed, and loses every lease");
    case Action::RedisEvict: return line(store, "evicts a key");
    case Action::RedisOutage: return line(store, fmt::format("is out of reach for {}{}", lasts, only));
    case Action::ScriptFlush: return line(store, "loses its script cache");
    case Action::SlowStop: return line(platform, fmt::format("will take {} over the next stop", takes));
    case Action::SlowStart: return line(platform, fmt::format("will take {} over the next start", takes));
    case Action::ContainerDies: return line(platform, fmt::format("loses {}: it dies", sandbox));
    case Action::PlatformEvicts: return line(platform, fmt::format("evicts {}", sandbox));
    case Action::LifetimeReap: return line(platform, fmt::format("ends {}: its lifetime is over", sandbox));
    default:
      return line(platform, fmt::format("{}: {}{}", info(step.action).name, info(step.action).summary,
                                        step.lasts ? fmt::format(" for {}{}", lasts, only) : ""));
  }
}

}  // namespace sandglass
