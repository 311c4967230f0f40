#include "scenarios/search/replay_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/errors.hpp"

namespace sandglass {
namespace {

/// Each call on the world, in words.
std::vector<std::string> calls_in(const Trace& trace) {
  std::vector<std::string> calls;
  for (const Event& event : trace.events) {
    const auto* call = event.as<event::Call>();
    if (call == nullptr) continue;
    const auto stack = trace.stack(event.stack);
    const std::string place =
        stack.empty() ? "" : fmt::format(", from {}:{}", stack.back().file, stack.back().line);
    calls.push_back(fmt::format("at {:.6f} s, {} calls {} {} {}{}", to_seconds(event.at.time_since_epoch()),
                                trace.name(event.gateway), name_of(call->service),
                                trace.text(call->operation), trace.text(call->subject), place));
  }
  calls.emplace_back("the run ends");
  return calls;
}

}  // namespace

void check_replays(Simulator& simulator, const Scenario& scenario, bool with_aftermath) {
  const RunOptions options{.detailed = true, .aftermath = with_aftermath};
  const Trace& trace = simulator.run(scenario, options);
  const uint64_t digest = trace.digest;
  const std::vector<std::string> first = calls_in(trace);
  if (simulator.run(scenario, options).digest == digest) return;
  const std::vector<std::string> second = calls_in(trace);
  const auto [one, other] = std::ranges::mismatch(first, second);
  throw RunFailure(
      fmt::format("the code is not deterministic: two runs of one scenario differ{}\n"
                  "Look for a set of objects that have no __hash__, an order by id(), or state that an "
                  "installed package keeps.",
                  one == first.end() ? " in what its callers get"
                                     : fmt::format(", first here:\n  {}\n  {}", *one, *other)));
}

}  // namespace sandglass
