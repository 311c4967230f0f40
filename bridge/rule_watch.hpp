#pragma once

#include "bridge/channel.hpp"
#include "model/ledger.hpp"
#include "sim/services/fleet/fleet.hpp"
#include "sim/services/wire.hpp"

namespace sandglass::bridge {

/// Has the guest judge the adapter's own invariants on each state that the sandboxes go through.
class RuleWatch {
 public:
  RuleWatch(Channel& channel, RunContext& run, const Fleet& fleet)
      : channel_(channel),
        trace_(run.trace),
        triggers_(run.triggers),
        fleet_(fleet),
        ledger_(run.scenario, run.trace) {}

  /// Call it before any of the guest's code runs. That has stood still since the last call, so each state
  /// that is judged now meets the adapter as it then was.
  void catch_up();

 private:
  void write_sandboxes(Writer& out, EventId now);
  void judge(EventId now, bool is_final);

  Channel& channel_;
  Trace& trace_;
  const Triggers& triggers_;
  const Fleet& fleet_;
  GrowingLedger ledger_;
  std::set<std::string> gateways_up_;
  Time next_ready_{forever};
  std::string last_state_;
};

}  // namespace sandglass::bridge
