#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "model/scenario/scenario.hpp"
#include "model/services.hpp"

// The code under test, as the workloads drive it.
namespace sandglass {

/// An exception that reached the provider's caller.
struct Failure {
  std::string type;
  std::string message;
  bool by_design = false;  ///< a refusal, as when a pool is full
};

template <class Value>
struct Outcome {
  Outcome(Value result) : value(std::move(result)) {}    // NOLINT(google-explicit-constructor)
  Outcome(Failure error) : failure(std::move(error)) {}  // NOLINT(google-explicit-constructor)

  Value value{};
  std::optional<Failure> failure;
};

/// What the fake sandbox prints when a tool call succeeds.
inline constexpr std::string_view command_output = "done";

/// Makes a call that returns an `Outcome` or an optional `Failure`, and tells the runtime of it.
template <class Invoke>
auto reported(Runtime& runtime, Method method, Invoke invoke) {
  runtime.method_began(method);
  auto result = invoke();
  const std::optional<Failure>* failure = nullptr;
  std::string_view text;
  if constexpr (requires { result.failure; }) {
    failure = &result.failure;
    if constexpr (std::is_same_v<decltype(result.value), std::string>) text = result.value;
  } else {
    failure = &result;
  }
  runtime.method_ended(method, *failure ? std::string_view{(*failure)->type} : "",
                       *failure ? (*failure)->message : text);
  return result;
}

/// What `SandboxProvider::get` gives a caller to use its sandbox with.
class SandboxHandle {
 public:
  virtual ~SandboxHandle() = default;
  /// Returns the tool's output, which may be the text of an error.
  virtual Outcome<std::string> execute() = 0;
  virtual std::optional<Failure> upload() = 0;
  virtual Outcome<Content> download(std::string_view path) = 0;
};

struct AcquireMode {
  bool async = false;
  Duration cancel_after = forever;  ///< async only
};

/// One run of an agent, or one request.
struct AgentRun {
  const Tenant& tenant;
  CallerId caller;
  CallerId parent;  ///< a subagent begins with its parent's state, and saves none
  bool async = false;
  Time cancel_at{forever};
  std::string* saved_state = nullptr;  ///< what the conversation keeps between runs, on any gateway
};

/// The application's own code between its agent and its provider: hooks, tools and routes. It builds the
/// provider when it first needs it, and tells `Runtime` of each call on it.
class AgentRuntime {
 public:
  virtual std::optional<Failure> begin_run(const AgentRun& run) = 0;
  /// Returns the tool's output.
  virtual Outcome<std::string> call_tool(const AgentRun& run) = 0;
  /// Writes, reads and searches a file with the tools for that, if there are any.
  virtual std::optional<Failure> use_file_tools(const AgentRun& /*run*/) { return std::nullopt; }
  /// A run that is cancelled or fails never gets here.
  virtual std::optional<Failure> end_run(const AgentRun& run) = 0;
  /// Takes the conversation's state back to before the run, which has been cancelled.
  virtual void roll_back(const AgentRun& /*run*/) {}
  /// Comes last, however the run has ended.
  virtual void close_run(const AgentRun& /*run*/) {}
  virtual std::optional<Failure> upload(const AgentRun& run) = 0;
  /// It must come before a direct call on the provider.
  virtual std::optional<Failure> build_provider() = 0;
  /// Runs the handler that the provider has set, if it has, on the event loop.
  virtual void handle_signal(std::string_view name) = 0;
  virtual void run_exit_handlers() = 0;

 protected:
  ~AgentRuntime() = default;
};

/// A provider that lends sandboxes to conversations, in one life of one gateway.
class SandboxProvider {
 public:
  virtual ~SandboxProvider() = default;
  virtual void start() = 0;
  virtual bool uses_thread_data_mounts() = 0;
  virtual Outcome<std::string> acquire(const Tenant& tenant, AcquireMode mode) = 0;
  virtual std::shared_ptr<SandboxHandle> get(const std::string& sandbox_id) = 0;
  virtual std::optional<Failure> release(const std::string& sandbox_id) = 0;
  virtual void shutdown() = 0;
  /// One of an adapter's own operations.
  virtual std::optional<Failure> operate(const Step& /*step*/, const Tenant& /*tenant*/) {
    return Failure{"NotImplementedError", "this provider has no operations"};
  }
  /// Null if callers use the provider directly. Otherwise `start` and `shutdown` are the runtime's to call.
  virtual AgentRuntime* agent_runtime() { return nullptr; }
};

/// A provider that creates, runs code in and destroys instances, in one life of one gateway.
class CodeProvider {
 public:
  virtual ~CodeProvider() = default;
  virtual std::optional<Failure> initialize() = 0;
  virtual Outcome<std::string> create() = 0;
  virtual Outcome<std::string> execute(const std::string& instance_id, int64_t timeout_seconds) = 0;
  virtual std::optional<Failure> destroy(const std::string& instance_id) = 0;
};

/// Whether each line has run, by file and function.
using LineCoverage = std::map<std::string, std::map<std::string, std::map<int, bool>>>;

/// What a guest has read from the disk.
struct LoadedCode {
  struct File {
    std::string module;  ///< empty for data
    bool is_installed = false;
  };
  std::map<std::string, File> files;
  std::set<int> reached_at_import;  ///< as in `Reach`
};

/// A task or a job that has ended in an exception.
struct DeadJob {
  std::string gateway;
  Time at;
  std::string name;
  std::string error;
  std::vector<StackFrame> stack;
};

/// Makes providers, native or guest. It outlives the runs, and their traces.
class ProviderFactory {
 public:
  virtual ~ProviderFactory() = default;
  virtual std::unique_ptr<SandboxProvider> make_sandbox_provider(const Services& services,
                                                                 const Scenario& scenario,
                                                                 std::string_view gateway) = 0;
  virtual std::unique_ptr<CodeProvider> make_code_provider(const Services& services, const Scenario& scenario,
                                                           std::string_view gateway) = 0;
  /// Those of the run under way whose outcome nobody has asked for.
  virtual std::vector<DeadJob> dead_jobs() { return {}; }
  /// Called as the last step of a run that has not broken down.
  virtual void finish_run() {}
  /// Called after each run, however it ended.
  virtual void end_run() {}
  /// Whether it runs code that could differ from run to run, so that a search should replay some runs.
  virtual bool may_vary() const { return false; }
  /// What it has seen in its code, in runs so far, that could not be simulated.
  virtual std::vector<std::string> problems() { return {}; }
  /// Over all runs so far. Empty for native providers.
  virtual LineCoverage coverage() { return {}; }
  virtual LoadedCode loaded() { return {}; }
  /// Drops the code under test, so that `loaded` tells only of later runs.
  virtual void unload() {}
};

}  // namespace sandglass
