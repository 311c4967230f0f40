#pragma once

#include <map>

#include "providers/deer_flow/aio/environment.hpp"

namespace sandglass::aio {

class Offloader;

/// A native copy of deer-flow's sandbox middleware, bash tool and uploads route.
class Wiring final : public AgentRuntime {
 public:
  Wiring(const Environment& environment, SandboxProvider& provider)
      : env_(environment), provider_(provider) {}

  std::optional<Failure> begin_run(const AgentRun& run) override;
  Outcome<std::string> call_tool(const AgentRun& run) override;
  std::optional<Failure> end_run(const AgentRun& run) override;
  void roll_back(const AgentRun& run) override;
  std::optional<Failure> upload(const AgentRun& run) override;
  std::optional<Failure> build_provider() override;
  void handle_signal(std::string_view name) override;
  void run_exit_handlers() override;

 private:
  /// The ids that a run knows its sandbox by.
  struct State {
    std::string saved;       ///< in the graph's state
    std::string before;      ///< in the thread's checkpoint when the run began
    std::string in_context;  ///< the last that a tool used
  };
  using Handle = std::shared_ptr<SandboxHandle>;

  Outcome<std::string> wrap_tool_call(const AgentRun& run);
  std::optional<Failure> after_agent(const AgentRun& run);
  std::optional<Failure> upload_files(const AgentRun& run);
  void build(bool on_loop);
  Handle get(const std::string& sandbox_id);
  /// `get`, and else `acquire`, which changes `sandbox_id`.
  Outcome<Handle> ensure_sandbox(const AgentRun& run, std::string& sandbox_id, bool async);
  std::string run_bash(const AgentRun& run, std::string& sandbox_id);
  Offloader steps_of(const AgentRun& run) const;

  const Environment& env_;
  SandboxProvider& provider_;
  std::map<int32_t, State> states_;  ///< by caller
  bool is_building_ = false;
  Signal built_;
  bool has_shut_down_ = false;
};

}  // namespace sandglass::aio
