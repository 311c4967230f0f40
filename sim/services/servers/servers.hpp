#pragma once

#include <map>

#include "sim/services/service_call.hpp"

namespace sandglass {

/// What the guest needs to be a server itself: processes that are no gateway, and calls whose effect is its
/// own.
class Servers final : public Fake {
 public:
  explicit Servers(RunContext& run) : run_(run) {}

  /// Blocks until the running task's call has arrived. It stays open until `answer`.
  ServiceCall& open_call(std::string_view operation, std::string_view subject, Duration timeout);
  /// Carries the answer back, and returns it as the caller sees it.
  Status answer(Status status);

  /// The running task waits for a fault to end that process. Returns how long it is to stay down.
  Duration await_crash(ProcessId process);
  bool has_any() const { return !running_.empty(); }
  /// With none, all of them.
  void crash(ProcessId only, Duration down_for);

 private:
  struct OpenCall {
    ServiceCall call;
    std::string operation;
    std::string subject;
  };

  RunContext& run_;
  std::map<int32_t, OpenCall> calls_;                  ///< by task
  std::vector<std::pair<ProcessId, TaskId>> running_;  ///< each with the task that waits for its crash
  std::map<int32_t, Duration> down_for_;               ///< by process
};

}  // namespace sandglass
