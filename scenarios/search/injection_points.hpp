#pragma once

#include "model/ledger.hpp"
#include "sim/run/triggers.hpp"

// The calls of a finished run, at each of which a further step could be aimed.
namespace sandglass {

struct InjectionPoint {
  size_t point;      ///< in the trace's
  ThreadId thread;   ///< whose sandbox it is about
  Duration lasts{};  ///< until its task's next step, or the answer
  /// Alike for calls that have the same answer and effect, after a like call: a claim that marks a lease,
  /// say, or a renewal that finds none.
  uint64_t kind = 0;
  int weight = 1;     ///< how likely a race is near such a call
  uint8_t state = 0;  ///< below 64: who holds and has held the sandbox, and whether it is ending
  std::optional<Action> slowed_by{};  ///< the fault that draws its effect out
  bool is_tick = false;               ///< the first call of a timer that has slept
  /// If another task has just been at the same sandbox: a hash of the two calls, in their order.
  uint64_t order = 0;
  /// If it stops a sandbox that any caller may be given: how many such stand idle, that one among them.
  int64_t idle = 0;
  size_t reach = 0;  ///< in the trace's, if it stands for a statement near that point

  bool is_stop() const { return slowed_by == Action::SlowStop; }
};

/// A run to build on.
struct RecordedRun {
  explicit RecordedRun(const Ledger& ledger);
  /// With its calls and reaches. It may be the twin of `own`, on whose side what is built on it then runs.
  RecordedRun(const Ledger& ledger, const Scenario& own, std::vector<InjectionPoint> its_calls);

  /// What a server does on its own stands for the first gateway's doing.
  size_t actor_at(const Point& point) const { return point.gateway ? point.gateway.index() : 0; }

  Scenario scenario;  ///< without the steps whose trigger never fired
  std::vector<Point> points;
  std::vector<std::string> gateways;
  std::vector<Tenant> threads;

  struct Caller {
    Time began;
    std::optional<Step> step;
    std::optional<Time> acquired{};  ///< its first sandbox
    std::optional<Time> released{};  ///< and its last
  };
  std::vector<Caller> callers;
  std::vector<InjectionPoint> calls{};  ///< for a strategy that needs them
  std::vector<Reach> reaches{};         ///< likewise
};

/// In order of time. The run must have recorded its points.
std::vector<InjectionPoint> injection_points_in(const Ledger& ledger);

/// For any of the run's points, a lock's too. `calls` are its injection points.
InjectionPoint injection_point_at(const Ledger& ledger, size_t index,
                                  const std::vector<InjectionPoint>& calls);

}  // namespace sandglass
