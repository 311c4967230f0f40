#include "logs/draft/parts.hpp"
#include "logs/evidence.hpp"
#include "logs/failure_text.hpp"

namespace sandglass {
namespace {

using enum LogEvent;

constexpr Duration idle_check_period = 60s;

struct LoggedLife {
  size_t last_line = 0;
  bool has_shut_down = false;
  std::map<std::string, Time> tracked{};  ///< the threads whose sandboxes it has, and when it last used each
};

/// A time at which the gateway had ended, since it would otherwise have logged more.
std::optional<Time> silent_by(const Draft& draft, const LoggedLife& life) {
  const Settings& settings = draft.settings;
  const Time end = *draft.log.back().at;
  Time by{forever};
  const Time last = *draft.log[life.last_line].at;
  const std::vector<Time> silences = starts_after_silence(draft.log, settings);
  if (!silences.empty() && silences.back() > last) by = last + settings.lease;
  for (const auto& each : life.tracked) {
    if (settings.idle_timeout > 0s && end > each.second + settings.idle_timeout + 5min)
      by = std::min(by, each.second + settings.idle_timeout);
    const LogEntry* taken = draft.after(life.last_line, [&](const LogEntry& later) {
      return later.thread == each.first && (is_handover(later.event) || later.event == Adopted);
    });
    if (taken == nullptr || !settings.redis) continue;
    if (taken->event == Adopted) {
      by = std::min(by, *taken->at - 2 * settings.lease - idle_check_period / 2);
    } else if (end > *taken->at + 2 * settings.renewal_interval) {
      by = std::min(by, *taken->at);
    }
  }
  return by < Time{forever} ? std::optional{by} : std::nullopt;
}

/// A timer's lines tell when it went off. That of the renewals keeps its own beat.
void cue_timer(Draft& draft, size_t index) {
  const LogEntry& entry = draft.log[index];
  const LogEntry* next = draft.after(index, [&](const LogEntry& one) { return one.on == entry.on; });
  const bool is_with_caller = next != nullptr && *next->at < *entry.at + 1s && next->thread == entry.thread &&
                              next->event >= Prepares && next->event <= Released;
  const bool is_of_store = entry.event == StoreFailed;
  const Time asked = *entry.at - (is_of_store && says_it_timed_out(entry.text) ? store_timeout : 0s);
  const auto cue = [&](Duration period) {
    draft.cues.push_back({Choice::TimerLateness, entry.on, asked, period.count()});
  };
  if (is_with_caller) return;
  if (entry.event == LostLease || entry.event == Reestablished ||
      (is_of_store && is_of_a_renewal(entry.text))) {
    cue(draft.settings.renewal_interval);
  } else if (is_of_store || entry.event == Adopted || entry.event == Refused ||
             (entry.event == Reaps && draft.sandboxes.at(index)->stopped.value_or(Time{forever}) > asked)) {
    cue(idle_check_period);
  }
}

}  // namespace

void draft_gateways(Draft& draft) {
  std::map<std::string, LoggedLife> lives;
  const auto crash = [&](const LoggedLife& life, Time by, const std::string& because) {
    const LogEntry& last = draft.log[life.last_line];
    // With nothing to go by, it restarted at once.
    const Time silent = std::max(*last.at + 1s, silent_by(draft, life).value_or(by) - 1s);
    draft.infer({.at = std::min(silent, by - 10ms), .action = Action::Crash, .on = last.on},
                last.on + because);
  };
  for (size_t index = 0; index < draft.log.size(); ++index) {
    const LogEntry& entry = draft.log[index];
    if (entry.event == Starts) {
      if (const auto old = lives.extract(entry.on); old && !old.mapped().has_shut_down)
        crash(old.mapped(), *entry.at, " starts again with no shutdown");
      draft.scenario.steps.push_back({.at = *entry.at, .action = Action::Start, .on = entry.on});
    }
    LoggedLife& life = lives[entry.on];
    life.last_line = index;
    if (entry.event == ShutsDown) {
      draft.infer({.at = *entry.at, .action = Action::Shutdown, .on = entry.on}, "the log says so");
      life.has_shut_down = true;
    }
    if (is_handover(entry.event) || entry.event == Adopted ||
        (entry.event == Released && life.tracked.contains(entry.thread)))
      life.tracked[entry.thread] = *entry.at;
    if (draft.has_table && !entry.thread.empty()) cue_timer(draft, index);
    if (entry.event == LostLease || (entry.event >= Reaps && entry.event <= Unhealthy))
      life.tracked.erase(entry.thread);
  }
  for (const auto& [name, life] : lives) {
    if (!life.has_shut_down && draft.says(Starts) && silent_by(draft, life))
      crash(life, Time{forever}, " falls silent while it has sandboxes");
  }
}

}  // namespace sandglass
