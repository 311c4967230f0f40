#pragma once

#include <set>

#include "sim/services/fleet/fleet.hpp"
#include "sim/services/servers/servers.hpp"

namespace sandglass {

/// The containers of a Kubernetes cluster, and the faults of its API. Its objects and their controllers are
/// the guest's: see servers/kubernetes there.
class Nodes final : public Fake {
 public:
  Nodes(RunContext& run, Fleet& fleet, Servers& servers) : run_(run), fleet_(fleet), servers_(servers) {}

  /// Blocks until a request has arrived at the API server. `doomed` is the container whose Pod it deletes.
  Status open_call(std::string_view operation, std::string_view subject, Duration timeout,
                   IncarnationId doomed);
  Status answer(Status status, IncarnationId doomed);
  /// The step of that fault, if it strikes the running task's work for that container, or for any.
  const Step* strike(Action fault, IncarnationId container);

  struct Start {
    std::string_view name;
    std::string_view image;
    std::string_view id;
    std::string_view config;
    IncarnationId previous;  ///< if the container is started again
    Duration delay;          ///< before it can begin to start
  };
  Incarnation& start(const Start& wanted);
  /// The running task has deleted the container's Pod. The container ends that long after.
  void stop(IncarnationId container, Duration delay);
  void lose_node(Incarnation& container, Duration lost_for);

  struct Fate {
    EndCause cause;
    Duration node_lost_for{};
  };
  /// Null while it is alive.
  const Fate* fate_of(IncarnationId container) const;
  void note_accessory(std::string_view what, bool is_left_over);

  bool holds_resources() override { return !left_over_.empty(); }
  /// Gives a Service that is left over the time to be removed.
  void before_audit() override;

  Fleet& fleet() { return fleet_; }

 private:
  RunContext& run_;
  Fleet& fleet_;
  Servers& servers_;
  std::map<int32_t, Fate> fates_;            ///< by container
  std::map<int32_t, EventId> slow_deletes_;  ///< by task: a stop that was sent a while before it arrived
  std::set<std::string, std::less<>> left_over_;
};

}  // namespace sandglass
