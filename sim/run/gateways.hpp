#pragma once

#include <deque>
#include <map>

#include "model/provider.hpp"
#include "model/sync.hpp"
#include "sim/run/callers.hpp"
#include "sim/run/world.hpp"

namespace sandglass {

/// One life of a gateway: a process and the application in it.
struct GatewayLife {
  GatewayId gateway;
  ProcessId process;
  GatewayState state = GatewayState::Starting;
  std::unique_ptr<GatewayApp> app{};
  int callers = 0;
  WaitQueue drained{};
  bool is_draining = false;    ///< it is stopping, and its callers go on meanwhile
  bool exits_at_once = false;  ///< when its application has shut down, it does not wait for its callers
  const Step* shutdown = nullptr;
  Time began{};
  Time left_service{forever};
  /// The run's scenario, as this gateway's `start` has changed it.
  const Scenario* scenario = nullptr;
};

/// Starts, stops and crashes gateways. Their providers live until the run is over.
class Gateways {
 public:
  Gateways(World& world, ProviderFactory& factory);

  GatewayState state(GatewayId gateway) const;
  /// Its present life; null unless it is starting, up or stopping.
  GatewayLife* running(GatewayId gateway);

  /// Does nothing if it is running already. Waits for one that is shutting down.
  void start(GatewayId gateway);
  /// From here on, its lives have that step's config and tree.
  void deploy(GatewayId gateway, const Step& start);
  void crash(GatewayId gateway);
  /// Blocks until the gateway has exited or crashed.
  void shut_down(GatewayId gateway, const Step& step);

  /// Waits while the gateway starts, then moves the running task into it. Null if it is not up.
  GatewayLife* enter(GatewayId gateway);

  /// Records who is waiting for whom, in one process or in all.
  void record_waits(ProcessId only = {});
  /// Records where each caller is that has been in one method for that long.
  void record_stuck(Duration for_at_least = shortest_hang);
  /// Records the tasks and jobs that have ended in an exception which nobody has asked for.
  void record_dead_jobs();

 private:
  bool try_to_start(GatewayLife& life);
  void wait_while(GatewayId gateway, GatewayState passing);
  void spawn_in(GatewayLife& life, std::function<void()> body);
  void change(GatewayLife& life, GatewayState state);
  void end(GatewayLife& life, GatewayState state);

  World& world_;
  RunContext& run_;
  ProviderFactory& factory_;
  std::deque<GatewayLife> lives_;
  std::vector<GatewayLife*> latest_;
  std::deque<Scenario> variants_;
  std::vector<const Scenario*> deployed_;  ///< by gateway
  WaitQueue watchers_;
  size_t callers_ended_ = 0;  ///< the first so many have
};

}  // namespace sandglass
