#pragma once

#include <algorithm>

#include "logs/cues.hpp"
#include "logs/draft/sandboxes.hpp"

namespace sandglass {

/// How long a call on the lease store waits for an answer.
inline constexpr Duration store_timeout = 5s;

/// A first guess at what led to a log, and what its parts share.
struct Draft {
  /// Each entry of `guessed` must have its time and gateway.
  Draft(Scenario& its_scenario, std::vector<LogEntry> guessed, std::vector<std::string>& its_notes)
      : scenario(its_scenario), log(std::move(guessed)), notes(its_notes) {}

  bool says(LogEvent event) const { return std::ranges::count(log, event, &LogEntry::event) > 0; }

  /// The first entry after that one which fits, or null.
  template <class Fits>
  const LogEntry* after(size_t index, Fits fits) const {
    const auto later = std::span{log}.subspan(index + 1);
    const auto found = std::ranges::find_if(later, fits);
    return found == later.end() ? nullptr : &*found;
  }

  /// Adds a fault, and a note that says why.
  void infer(Step fault, std::string_view because);

  Scenario& scenario;
  const std::vector<LogEntry> log;
  std::vector<std::string>& notes;
  const Settings settings{scenario.config, *scenario.provider};
  /// With a table of messages, it is known just what each line means.
  const bool has_table = scenario.provider->logs != nullptr;
  SandboxHistory sandboxes{log, scenario};
  std::vector<Cue> cues;
};

/// Starts, shutdowns and crashes, with cues for the gateways' timers.
void draft_gateways(Draft& draft);
/// Turns and uploads, with cues for their calls. A call that fails can move a sandbox's death forward.
void draft_turns(Draft& draft);
/// Leases that vanish, and outages.
void draft_store_faults(Draft& draft);

/// The steps for a log whose lines say when each caller came and went, but name no conversation. `log` is the
/// scenario's, with every time filled in.
void draft_tasks(Scenario& scenario, const std::vector<LogEntry>& log);

}  // namespace sandglass
