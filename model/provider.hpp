#pragma once

#include <map>
#include <memory>
#include <optional>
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

/// Makes providers, native or guest. It outlives the runs, and their traces.
class ProviderFactory {
 public:
  virtual ~ProviderFactory() = default;
  virtual std::unique_ptr<SandboxProvider> make_sandbox_provider(const Services& services,
                                                                 const Scenario& scenario,
                                                                 std::string_view gateway) = 0;
  virtual std::unique_ptr<CodeProvider> make_code_provider(const Services& services, const Scenario& scenario,
                                                           std::string_view gateway) = 0;
  /// Called after each run, however it ended.
  virtual void end_run() {}
  /// Whether it runs code that could differ from run to run, so that a search should replay some runs.
  virtual bool may_vary() const { return false; }
  /// What it has seen in its code, in runs so far, that could not be simulated.
  virtual std::vector<std::string> problems() { return {}; }
  /// Over all runs so far. Empty for native providers.
  virtual LineCoverage coverage() { return {}; }
};

}  // namespace sandglass
