#pragma once

#include <vector>

#include "sim/gateways.hpp"

namespace sandglass {

/// Plays a scenario's steps at their times or on their cues, and waits for them to end.
class Director {
 public:
  Director(World& world, Gateways& gateways);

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
  void take_cue(StepId id);
  /// Returns false if no step can get its moment any more.
  bool wait_for_cue();
  void launch(StepId id);
  void run_work(StepId id, size_t place);
  void wait_for_steps();

  World& world_;
  Stage& stage_;
  Gateways& gateways_;
  std::vector<Queue> queues_;
  int64_t unfinished_ = 0;
  WaitQueue all_finished_;
  WaitQueue cue_taken_;
};

}  // namespace sandglass
