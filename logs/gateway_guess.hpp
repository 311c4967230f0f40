#pragma once

#include "logs/draft/sandboxes.hpp"

namespace sandglass {

/// What a log tells whichever gateways wrote it.
struct LogFacts {
  /// Each entry must have its time.
  LogFacts(std::span<const LogEntry> entries, const Scenario& scenario);

  std::span<const LogEntry> log;
  Settings settings;
  bool knows_replicas;
  EnumSet<LogEvent> told{};
  SandboxHistory sandboxes;
  std::vector<bool> has_no_past{};  ///< by entry: its thread has had no line before
  /// By entry, for a launch: the lower ports that no container had.
  std::vector<std::vector<int64_t>> ports_passed_over{};
};

/// One gateway's life, as it would be had it written some of a log's lines. A cost says how unlikely
/// something is; 0 is as expected.
class GatewayGuess {
 public:
  static constexpr int impossible = 10;

  explicit GatewayGuess(std::optional<Time> started) : started_(started), renewed_(started) {}

  int cost_of(const LogFacts& facts, size_t index) const;
  /// It wrote the line.
  void follow(const LogFacts& facts, size_t index);
  /// Another did.
  void overhear(const LogFacts& facts, size_t index);
  /// Returns the cost of the lines that it should have written by now.
  int pass_time(Time now);

  /// It has shut down, or fallen silent.
  bool has_ended() const { return shut_down_ || is_silent_; }
  uint64_t hash() const;

 private:
  enum class Has : uint8_t { Nothing, Starting, Active, Warm };

  struct Tracked {
    std::string_view thread;
    Has has = Has::Nothing;
    const LoggedSandbox* sandbox = nullptr;
    int64_t port = 0;
    Time since{};
    Time due{forever};  ///< by when it must have logged the loss of the lease
    Time reaped_by{forever};
    bool owns = false;
    bool ran_last = false;  ///< the thread's latest caller was here
    bool is_stopping = false;
    bool owes_eviction = false;
  };

  Tracked entry_for(std::string_view thread) const;
  int64_t count(Has has) const;
  bool is_being_built(Time now) const;
  int cost_of_launch(const LogFacts& facts, size_t index, const Tracked& tracked) const;
  int cost_of_stop(const LogFacts& facts, const LogEntry& entry, const Tracked& tracked) const;
  int cost_of_renewal(const LogFacts& facts, size_t index, const Tracked& tracked) const;
  int cost_of_failed_call(const LogFacts& facts, const LogEntry& entry) const;
  int misfit(const LogFacts& facts, size_t index) const;
  void track(const LogFacts& facts, size_t index, Tracked& tracked);

  std::vector<Tracked> pool_;
  std::vector<int64_t> reserved_ports_;
  std::optional<Time> started_;
  std::optional<Time> renewed_;
  std::optional<Time> shut_down_;
  bool is_silent_ = false;
};

}  // namespace sandglass
