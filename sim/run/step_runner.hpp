#pragma once

#include <vector>

#include "sim/run/gateways.hpp"

namespace sandglass {

/// Plays a scenario's steps at their times or on their triggers, and waits for them to end.
class StepRunner {
 public:
  StepRunner(World& world, Gateways& gateways);

  void play();

  /// The gateway that a thread's last step named.
  GatewayId last_gateway(ThreadId thread) const { return queues_[thread.index()].last_gateway; }

 private:
  /// The callers of one thread, in the order of their steps.
  struct Queue {
    std::vector<bool> ended;
    size_t first_unended = 0;
    WaitQueue waiters;
    GatewayId last_gateway;
  };

  class Ticket;

  void start_implied_gateways();
  void fire_trigger(StepId id);
  /// Returns false if no step's trigger can fire any more.
  bool wait_for_trigger();
  void launch(StepId id);
  void run_work(StepId id, size_t place);
  void wait_for_steps();

  World& world_;
  RunContext& run_;
  Gateways& gateways_;
  std::vector<Queue> queues_;
  int64_t unfinished_ = 0;
  WaitQueue all_finished_;
  WaitQueue trigger_fired_;
};

}  // namespace sandglass
