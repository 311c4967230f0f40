#pragma once

#include <map>

#include <vector>

#include "model/catalog/lease_codec.hpp"
#include "sim/kernel/choice_source.hpp"
#include "sim/kernel/kernel.hpp"
#include "sim/run/armed_faults.hpp"
#include "sim/run/recorder.hpp"
#include "sim/run/triggers.hpp"
#include "sim/run_options.hpp"

namespace sandglass {

struct GatewayLife;

/// What a workload means a caller's next request to do. Commands and files are opaque to a provider,
/// so the fake sandbox learns them here.
struct PlannedRequest {
  ThreadId thread;
  Duration command_time{};
  int64_t file_size = 0;

  const GatewayLife* life = nullptr;
  int methods_in_flight = 0;
  TaskId task{};  ///< the caller's own, until it ends
  Time method_began{};
  bool is_in_get = false;
  bool has_just_acquired = false;
  std::string first_error_type{};  ///< of its calls on the provider
};

/// What every part of one run shares: the kernel, the scenario, its choices, the armed faults and the trace.
class RunContext {
 public:
  RunContext(Kernel& run_kernel, const Scenario& run_scenario, Trace& run_trace, const RunOptions& options);

  GatewayId gateway_of(StepId step) const { return actors_[step.index()].gateway; }
  ThreadId thread_of(StepId step) const { return actors_[step.index()].thread; }
  std::string_view name(ThreadId thread) const {
    return thread ? std::string_view{trace.threads[thread.index()].name} : std::string_view{};
  }

  const LeaseCodec& lease_codec() const { return scenario.provider->application->leases; }
  /// As the codec says, unless the adapter has declared its own.
  std::optional<std::string_view> leased_sandbox(std::string_view key) const;
  bool marks_teardown(std::string_view value) const;

  /// The conversation that the running task works for, if any.
  ThreadId current_thread() {
    const CallerId caller = kernel.context().caller;
    return caller ? planned_requests[caller.index()].thread : ThreadId{};
  }

  /// Draws for the running task's gateway.
  int64_t draw(Choice choice) {
    const GatewayId gateway = kernel.context().gateway;
    return choices_.draw(gateway ? gateway_owners_[gateway.index()] : world_owner_, choice);
  }
  int64_t draw(ThreadId thread, Choice choice) {
    return thread ? choices_.draw(thread_owners_[thread.index()], choice) : draw(choice);
  }

  Duration draw_lateness(Duration timer) {
    timer_ = timer;
    return Duration{draw(Choice::TimerLateness)};
  }

  /// Records, once in a run, something that its findings rest on.
  void assume(std::string_view what);
  /// Adds a remark for every report of the run.
  void note(std::string_view what);
  /// Call it after each wait. If the running task holds an event loop, that has been blocked.
  void note_wait() {
    if (kernel.context().holds_loop_since) note_blocked_loop();
  }

  Kernel& kernel;
  const Scenario& scenario;
  const Settings settings;
  const Deployment deployment;
  Trace& trace;
  Recorder recorder;
  ArmedFaults armed;
  Triggers triggers;
  std::vector<PlannedRequest> planned_requests;  ///< by caller
  std::vector<std::string> conversation_states;  ///< what the application saves for each
  std::vector<int> live_runs;                    ///< how many each conversation has
  bool has_async_steps = false;

 private:
  struct StepActors {
    GatewayId gateway;
    ThreadId thread;
  };

  ThreadId add_thread(const Step& step);
  void note_blocked_loop();
  ChoiceSource::Prompt prompt_of(Prompter* prompter);

  const Choices default_choices_;
  ChoiceSource choices_;
  size_t world_owner_;
  Duration timer_{};
  std::vector<size_t> gateway_owners_;
  std::vector<size_t> thread_owners_;
  std::map<std::pair<std::string, std::string>, ThreadId> threads_by_name_;  ///< and by user
  std::vector<StepActors> actors_;
  std::vector<std::string_view> assumed_;
};

}  // namespace sandglass
