#pragma once

#include <deque>
#include <map>
#include <span>

#include "model/scenario/scenario.hpp"

namespace sandglass {

/// One container or VM, as a log tells of it.
struct LoggedSandbox {
  std::string thread;
  int64_t port = 0;
  Time launched{};
  Time ready{};
  Time last_seen{};  ///< alive
  std::optional<Time> stopped{};
  std::optional<Time> died{};  ///< as late as the log allows
  std::string_view why_dead{};
  std::optional<Time> last_answer{};  ///< during its stop, where the log shows that

  bool has_ended() const { return stopped || died; }
  /// Whether a call can count on an answer.
  bool serves(Time time) const;
};

/// When each sandbox of a log began and ended, with the deaths that no line tells of.
class SandboxHistory {
 public:
  /// Each entry must have its time and gateway.
  SandboxHistory(std::span<const LogEntry> log, const Scenario& scenario);

  /// The newest of the entry's thread, as of that entry; or null if it has had none.
  LoggedSandbox* at(size_t entry) const { return by_entry_[entry]; }
  /// What calls to `meant` reach at that time, if they go to `port`; or null.
  const LoggedSandbox* reached(const LoggedSandbox& meant, int64_t port, Time time) const;

  std::deque<LoggedSandbox> all;

 private:
  void read(const LogEntry& entry);
  LoggedSandbox& begin(const LogEntry& entry, Time launched);
  void take_port(LoggedSandbox& taker, int64_t port);

  bool reuses_ports_;
  bool tells_launches_;
  bool tells_stops_;
  bool created_is_new_;
  std::vector<LoggedSandbox*> by_entry_;
  std::map<std::string, LoggedSandbox*> newest_;
  std::map<std::string, Time> found_none_;
  /// By gateway and thread: the one that it made, and so stops by id and not by name.
  std::map<std::pair<std::string, std::string>, const LoggedSandbox*> made_;
};

}  // namespace sandglass
