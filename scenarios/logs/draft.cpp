#include "scenarios/logs/draft.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "model/basics/names.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/logs/assign_gateways.hpp"
#include "scenarios/logs/dialect.hpp"
#include "scenarios/logs/failure_text.hpp"
#include "scenarios/logs/mutation.hpp"
#include "sim/run/callers.hpp"

namespace sandglass {
namespace {

using enum LogEvent;

/// Short calls let a turn end when the log says that it did.
constexpr Duration short_call = 100ms;

/// Reads the log in order, and writes the steps that each event implies.
class Drafter {
 public:
  Drafter(Scenario& scenario, std::vector<LogEntry> log, std::vector<std::string>& notes)
      : scenario_(scenario),
        steps_(scenario.steps),
        settings_(scenario.config, *scenario.provider),
        log_(std::move(log)),
        notes_(notes) {}

  void run() {
    for (index_ = 0; index_ < log_.size(); ++index_) {
      const LogEntry& entry = log_[index_];
      now_ = *entry.at;
      if (!entry.thread.empty() && !sandboxes_.contains(entry.thread)) imply_past(entry);
      read_work(entry);
      read_trouble(entry);
      last_line_[entry.on] = now_;
    }
    while (!turns_.empty()) end_turn(turns_.begin(), now_ + 30s);
    sort_steps(scenario_);
  }

 private:
  struct Turn {
    size_t step;
    std::optional<Time> acquired{};
    bool reaped = false;
  };

  struct Sandbox {
    bool alive = false;
    Time last_seen{};
    Time launched{};
    int64_t port = 0;
  };

  using Turns = std::vector<Turn>::iterator;

  bool says(LogEvent event) const { return std::ranges::count(log_, event, &LogEntry::event) > 0; }

  Turns turn_of(const std::string& gateway, const std::string& thread) {
    return std::ranges::find_if(turns_, [&](const Turn& turn) {
      return steps_[turn.step].on == gateway && steps_[turn.step].thread == thread;
    });
  }

  Turns begin_turn(const std::string& gateway, const std::string& thread, Time at) {
    steps_.push_back({.at = std::max(at, started_[gateway]),
                      .action = Action::Turn,
                      .on = gateway,
                      .thread = thread,
                      .takes = short_call});
    turns_.push_back({steps_.size() - 1});
    return turns_.end() - 1;
  }

  Turns end_turn(Turns turn, Time at) {
    Step& step = steps_[turn->step];
    if (turn->acquired && at > *turn->acquired + short_call) step.lasts = at - *turn->acquired;
    if (turn->reaped) {
      step = {.at = step.at, .action = Action::Upload, .on = step.on, .thread = step.thread};
      if (scenario_.provider->logs != nullptr) scenario_.provider->logs->allow_uploads(scenario_.config);
    }
    return turns_.erase(turn);
  }

  void end_turns_on(const std::string& gateway) {
    for (auto turn = turns_.begin(); turn != turns_.end();)
      turn = steps_[turn->step].on == gateway ? end_turn(turn, now_ + 1s) : turn + 1;
  }

  void infer(Step fault, std::string_view because) {
    fault.at = std::max(fault.at, Time{});
    notes_.push_back(fmt::format("inferred {}{} near {}: {}", info(fault.action).name,
                                 fault.thread.empty() ? "" : " for " + fault.thread, format_clock(fault.at),
                                 because));
    steps_.push_back(std::move(fault));
  }

  /// A sandbox that the log does not show being made had a turn before the log begins.
  void imply_past(const LogEntry& entry) {
    Sandbox& sandbox = sandboxes_[entry.thread];
    if (entry.event >= Prepares && entry.event <= Created) return;
    sandbox.alive = true;
    const auto later = std::span{log_}.subspan(index_);
    const bool fails_later = std::ranges::count(later, CallFailed, &LogEntry::event) > 0;
    const bool is_reaped = entry.event == Reaps || entry.event == Stopped;
    const bool from_peer = entry.event == Adopted || entry.event == Discovered || (is_reaped && fails_later);
    const std::string maker = !from_peer ? entry.on : gateway_name(entry.on == gateway_name(0) ? 1 : 0);
    const auto turn = begin_turn(maker, entry.thread, Time{});
    turn->acquired = steps_[turn->step].at + 3s;
    const bool in_use = entry.event == Released || entry.event == Reused ||
                        (from_peer && fails_later && entry.event != Discovered);
    if (!in_use) end_turn(turn, *turn->acquired);
    // A peer that starts later adopts what it finds running.
    if (from_peer && !started_.contains(entry.on) && !last_line_.contains(entry.on) &&
        entry.event != Discovered)
      start(entry.on, entry.event == Adopted ? now_ : Time{8s});
    notes_.push_back(fmt::format("inferred a turn of {} on {} before the log begins", entry.thread, maker));
  }

  void start(const std::string& gateway, Time at) {
    steps_.push_back({.at = started_[gateway] = at, .action = Action::Start, .on = gateway});
  }

  void read_start(const LogEntry& entry) {
    if (last_line_.contains(entry.on) && shut_down_.erase(entry.on) == 0) {
      infer({.at = std::min(last_line_[entry.on] + 1s, now_), .action = Action::Crash, .on = entry.on},
            entry.on + " starts again with no shutdown");
    }
    end_turns_on(entry.on);
    start(entry.on, now_);
  }

  /// A learned message may be the same for a new sandbox and for one that was running.
  bool waited_for_start(const LogEntry& entry) {
    return entry.event == Created && (scenario_.provider->logs != nullptr || !sandboxes_[entry.thread].alive);
  }

  void read_handover(const LogEntry& entry) {
    auto turn = turn_of(entry.on, entry.thread);
    const bool held = turn != turns_.end() && turn->acquired;
    if (held && !tells_releases_) {
      end_turn(turn, now_ - 2s);
      turn = turns_.end();
    }
    // Any other handover to a turn that has had one is that turn acquiring again.
    if (turn == turns_.end() || (held && entry.event == Reused))
      turn = begin_turn(entry.on, entry.thread, now_ - (waited_for_start(entry) ? 3s : 0s));
    if (!turn->acquired) turn->acquired = now_;
    sandboxes_[entry.thread].alive |= entry.event == Created;
    if (entry.port != 0 && entry.event == Created && sandboxes_[entry.thread].port == 0) take_port(entry);
  }

  void read_work(const LogEntry& entry) {
    const auto turn = turn_of(entry.on, entry.thread);
    const bool in_turn = turn != turns_.end();
    if (entry.event == Starts) read_start(entry);
    if (entry.event == ShutsDown) {
      infer({.at = now_, .action = Action::Shutdown, .on = entry.on}, "the log says so");
      shut_down_.insert(entry.on);
      end_turns_on(entry.on);
    }
    if (entry.event == Prepares && in_turn && !turn->acquired) end_turn(turn, now_);
    if ((entry.event == Prepares || entry.event == Launched) &&
        turn_of(entry.on, entry.thread) == turns_.end())
      begin_turn(entry.on, entry.thread, now_);
    if (is_handover(entry.event)) read_handover(entry);
    if (entry.event == Released && in_turn) {
      if (std::exchange(turn->reaped, false))
        steps_[turn->step].takes = std::min<Duration>(settings_.idle_timeout + 70s, 9min);
      end_turn(turn, now_);
    }
    if (entry.event == Reaps && in_turn && turn->acquired && tells_releases_) turn->reaped = true;
    if ((entry.event == RolledBack || entry.event == Unready) && in_turn) end_turn(turn, now_);
    const auto is_waiting = [&](const Turn& one) { return !one.acquired && steps_[one.step].on == entry.on; };
    if (scenario_.provider->logs == nullptr) return;
    if ((entry.event != Evicted && !is_stop_with_no_reason(entry)) || std::ranges::any_of(turns_, is_waiting))
      return;
    if (const LogEntry* launch = launch_after(entry)) {
      begin_turn(entry.on, launch->thread, end_of_stop(entry) - 5s);
    } else {
      // The thread that it made room for is not in the log.
      end_turn(begin_turn(entry.on, fmt::format("x{}", index_), now_ - 5s), now_);
      scenario_.config["replicas"] = 1.0;
    }
  }

  /// The log may end before the line that says why.
  bool is_stop_with_no_reason(const LogEntry& entry) const {
    const auto is_own = [&](const LogEntry& one) { return one.on == entry.on; };
    const auto gives_reason = [&](const LogEntry& one) {
      return is_own(one) && *one.at > now_ - 2min &&
             (one.event == ShutsDown ||
              (one.thread == entry.thread && (one.event == Reaps || one.event == RolledBack)));
    };
    return entry.event == Stopped && std::ranges::none_of(std::span{log_}.subspan(index_ + 1), is_own) &&
           std::ranges::none_of(std::span{log_}.first(index_), gives_reason);
  }

  /// Clocks differ between hosts. A peer that finds the lease taken just after a stop has met that stop's
  /// mark.
  Time end_of_stop(const LogEntry& entry) const {
    for (const LogEntry& later : std::span{log_}.subspan(index_ + 1)) {
      if (*later.at > now_ + 5s) break;
      if (later.thread != entry.thread || later.event == CallFailed) continue;
      return later.event == LostLease && later.on != entry.on ? *later.at + 500ms : now_;
    }
    return now_;
  }

  const LogEntry* launch_after(const LogEntry& entry) const {
    const auto next = std::span{log_}.subspan(index_, std::min<size_t>(log_.size() - index_, 4));
    const auto launch = std::ranges::find_if(next, [&](const LogEntry& one) {
      return one.on == entry.on && (one.event == Launched || one.event == Created);
    });
    return launch == next.end() ? nullptr : &*launch;
  }

  void read_trouble(const LogEntry& entry) {
    if (entry.thread.empty()) return;
    Sandbox& sandbox = sandboxes_[entry.thread];
    switch (entry.event) {
      case Launched:
        imply_death(entry.thread, now_, "it is made anew, and nothing stopped it");
        sandbox = {true, now_, now_};
        if (entry.port != 0) take_port(entry);
        break;
      case Unhealthy:
        imply_death(entry.thread, now_, "it fails its health check, and nothing stopped it");
        break;
      case CallFailed:
        if (scenario_.provider->logs != nullptr && !entry.text.empty() && !is_unreachable(entry.text)) break;
        if (!is_stopped_soon(entry.thread))
          imply_death(entry.thread, tells_releases_ ? now_ : sandbox.last_seen,
                      "calls to it fail, and nothing stopped it");
        break;
      case Stopped: sandbox.alive = false; break;
      case Reaps: sandbox.alive = sandbox.alive && says(Stopped); break;
      case Unready:
        infer({.at = std::min(sandbox.launched, now_ - 60s) - 1s,
               .action = Action::SlowStart,
               .thread = entry.thread,
               .takes = 80s},
              "it never becomes ready");
        break;
      case StoreFailed:
      case RolledBack: imply_outage(); break;
      case Reestablished:
        // A lease also lapses in a long outage, and one flush explains all that lapse together.
        if (now_ - store_lost_ > settings_.renewal_interval) {
          infer({.at = (store_lost_ = now_) - 1s, .action = Action::RedisFlush},
                "a lease is re-established, so the store had lost it");
        }
        break;
      default: break;
    }
    if (is_handover(entry.event)) sandbox.last_seen = now_;
  }

  bool is_stopped_soon(const std::string& thread) const {
    const auto later = std::span{log_}.subspan(index_);
    return std::ranges::any_of(later, [&](const LogEntry& one) {
      return one.event == Stopped && one.thread == thread && *one.at < now_ + 2s;
    });
  }

  /// It died shortly before `by`, and after it was launched.
  void imply_death(const std::string& thread, Time by, std::string_view because) {
    const Time at = by - std::min<Duration>(1s, (by - sandboxes_[thread].launched) / 2);
    if (std::exchange(sandboxes_[thread].alive, false))
      infer({.at = at, .action = death_in(scenario_), .thread = thread}, because);
  }

  void take_port(const LogEntry& entry) {
    Sandbox& taker = sandboxes_[entry.thread];
    for (auto& [thread, sandbox] : sandboxes_) {
      if (thread != entry.thread && sandbox.port == entry.port && taker.launched > Time{})
        imply_death(thread, taker.launched, "its port passes to another sandbox");
    }
    taker.port = entry.port;
  }

  void imply_outage() {
    if (outage_ && now_ - (steps_[*outage_].at + *steps_[*outage_].lasts) < settings_.renewal_interval + 6s) {
      steps_[*outage_].lasts = now_ + 1s - steps_[*outage_].at;
      return;
    }
    outage_ = steps_.size();
    infer({.at = now_ - 1s, .action = Action::RedisOutage, .lasts = 2s}, "the store does not answer");
  }

  Scenario& scenario_;
  std::vector<Step>& steps_;
  const Settings settings_;
  const std::vector<LogEntry> log_;
  const bool tells_releases_ = says(Released);
  std::vector<std::string>& notes_;
  size_t index_ = 0;
  Time now_{};
  Time store_lost_ = Time{} - forever;
  std::optional<size_t> outage_;
  std::vector<Turn> turns_;  ///< that have not ended, oldest first
  std::map<std::string, Sandbox> sandboxes_;
  std::map<std::string, Time> last_line_;
  std::map<std::string, Time> started_;
  std::set<std::string> shut_down_;
};

}  // namespace

void draft_steps(Scenario& scenario, std::vector<std::string>& notes) {
  const ProviderInfo& provider = *scenario.provider;
  if (provider.logs != nullptr) provider.logs->assume_settings(scenario, notes);
  std::vector<LogEntry> guessed = scenario.log;
  const bool has_turns = provider.application->callers.steps.front().action == Action::Turn &&
                         !std::ranges::all_of(guessed, &std::string::empty, &LogEntry::thread);
  if (has_turns)
    assign_gateways(guessed, Settings{scenario.config, *scenario.provider}.renewal_interval, scenario.config);
  const Duration idle_timeout =
      std::min<Duration>(Settings{scenario.config, *scenario.provider}.idle_timeout, 2h);
  Duration lead = assign_times(guessed, idle_timeout);
  // A pool is filled before it serves, and a gateway's start sets the beat of its timers.
  const bool lacks_starts =
      provider.logs == nullptr && std::ranges::count(guessed, Starts, &LogEntry::event) == 0;
  if (lacks_starts || !has_turns) {
    lead += 2min;
    for (LogEntry& entry : guessed) *entry.at += 2min;
  }
  for (LogEntry& entry : scenario.log) {
    if (entry.at) *entry.at += lead;
  }
  if (has_turns) {
    Drafter{scenario, std::move(guessed), notes}.run();
  } else {
    draft_tasks(scenario, guessed);
  }
  for (const std::string& gateway : lacks_starts ? gateways_of(scenario) : std::vector<std::string>{}) {
    const Step first = *std::ranges::find(scenario.steps, gateway, &Step::on);
    if (first.action != Action::Start)
      scenario.steps.push_back(
          {.at = std::min(Time{70s}, first.at - std::min(first.at - Time{}, Duration{1s})),
           .action = Action::Start,
           .on = gateway});
  }
  sort_steps(scenario);
  const std::string_view store = provider.application->config.essential_key;
  const bool shares_store =
      provider.has(Trait::SharesLeases) && (gateways_of(scenario).size() > 1 || provider.has(Trait::Adapter));
  if (shares_store && scenario.config.emplace(store, "redis").second)
    notes.push_back(fmt::format("assumed that {} is redis", store));
}

}  // namespace sandglass
