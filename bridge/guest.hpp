#pragma once

#include <functional>
#include <set>

#include "bridge/channel.hpp"
#include "bridge/rule_watch.hpp"
#include "model/provider.hpp"
#include "model/trace/trace.hpp"
#include "sim/run/gateway_runtime.hpp"
#include "sim/services/wire.hpp"

namespace sandglass::bridge {

/// The engine's side of a Python guest.
///
/// Each guest thread is a greenlet with an ordinary kernel task as its twin. The twin asks Python what
/// the greenlet wants next, makes that blocking call on the world, and hands back the answer. So the
/// kernel schedules real Python exactly as it does a native provider.
class Guest final : public StackSource {
 public:
  explicit Guest(Channel& channel) : channel_(channel) {}

  /// Returns the number of a new gateway life. The first one of a run also begins the run.
  int32_t new_life(const Services& services, const Scenario& scenario);
  std::vector<DeadJob> dead_jobs();
  void judge_rules();
  void end_run();

  using WriteArguments = std::function<void(Writer&)>;
  /// Calls a method of the guest's adapter on the running task, and returns its result.
  /// `arguments` writes one tuple. The result is valid until the task next blocks.
  Reader invoke(int32_t life, std::string_view method, const WriteArguments& arguments);
  /// Starts a task whose code is the guest's: in that process, or else in the running task's.
  TaskId spawn(int64_t origin, Duration first_sleep, ProcessId process);

  void capture(TaskId task, std::vector<StackFrame>& frames) override;

  /// Asks the guest something that is not part of a run.
  Reader ask(std::string_view question);

  const Services& services() const { return *services_; }

 private:
  GatewayRuntime& runtime() const { return static_cast<GatewayRuntime&>(services_->runtime); }
  Writer& command(std::string_view name, size_t arguments);
  void read_stack(Reader& stack, std::vector<StackFrame>& frames);
  Reader serve();
  Reader exchange_for_task();
  std::string_view intern(std::string_view text);

  Channel& channel_;
  const Services* services_ = nullptr;
  Trace* trace_ = nullptr;
  int32_t lives_ = 0;
  std::optional<RuleWatch> rules_;
  Writer out_;
  std::set<std::string, std::less<>> interned_;
};

/// Makes the guest's call `operation` on the world. It may block, and writes its answer only after that.
void perform(Guest& guest, std::string_view operation, Reader& arguments,
             const std::function<Writer&()>& answer);

}  // namespace sandglass::bridge
