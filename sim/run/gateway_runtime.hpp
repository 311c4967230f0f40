#pragma once

#include "model/runtime.hpp"
#include "sim/run/run_context.hpp"

namespace sandglass {

/// The kernel as providers see it: timers fire a little late, and threads are preempted at locks.
class GatewayRuntime final : public Runtime {
 public:
  explicit GatewayRuntime(RunContext& run)
      : run_(run), kernel_(run.kernel), gateways_(run.trace.gateways.size()) {
    watches_functions = run.triggers.watches_functions();
  }

  Time now() const override { return kernel_.now(); }
  Duration clock_offset() const override {
    return is_outside() ? 0s : gateways_[kernel_.context().gateway.index()].clock_offset;
  }
  TaskId current_task() const override { return kernel_.current_task(); }
  TaskContext& context() override { return kernel_.context(); }
  TaskId spawn(std::function<void()> body, CallerId caller) override;
  void sleep(Duration duration, bool exact) override;
  bool park(const Wait& wait) override;
  void unpark(TaskId task) override { kernel_.unpark(task); }
  int64_t& points_left() override { return own().points_left; }
  void preempt() override;
  void entered(std::string_view function) override { run_.triggers.before_function(function); }
  uint64_t unique_bits() override;
  bool detailed() const override { return run_.recorder.keeps_logs(); }
  void log(std::string_view level, std::string_view message) override { run_.recorder.log(level, message); }
  void thread_died(std::string_view name, std::string_view error) override;
  void method_began(Method method) override;
  void method_ended(Method method, std::string_view error_type, std::string_view text) override;
  void got(bool found) override;

  /// A process that is no gateway, such as a control server. Its tasks act for whichever gateway has called
  /// it.
  ProcessId new_outside_process() { return outside_processes_.emplace_back(kernel_.new_process()); }
  bool is_outside() const {
    return !outside_processes_.empty() &&
           std::ranges::count(outside_processes_, kernel_.current_process()) > 0;
  }

  RunContext& run() const { return run_; }
  void jump_clock(GatewayId gateway, Duration by) { gateways_[gateway.index()].clock_offset += by; }
  /// Makes the gateway's next lock operation come here, with no change to when it is preempted.
  void report_next_point(GatewayId gateway) {
    PerGateway& state = gateways_[gateway.index()];
    state.points_deferred += std::max<int64_t>(state.points_left - 1, 0);
    state.points_left = 1;
  }
  void preempt_at_next_point(GatewayId gateway) {
    gateways_[gateway.index()].points_left = 1;
    gateways_[gateway.index()].points_deferred = 0;
  }

 private:
  struct PerGateway {
    Duration clock_offset{};
    int64_t points_left = 1;
    int64_t points_deferred = 0;  ///< while every point is watched, the rest of `points_left`
    uint64_t ids_made = 0;
  };

  PerGateway& own() { return is_outside() ? outside_ : gateways_[kernel_.context().gateway.index()]; }
  Duration late(Duration duration) { return duration + run_.draw_lateness(duration); }

  RunContext& run_;
  Kernel& kernel_;
  std::vector<PerGateway> gateways_;
  std::vector<ProcessId> outside_processes_;
  PerGateway outside_;
};

}  // namespace sandglass
