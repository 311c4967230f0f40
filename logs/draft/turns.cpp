#include <fmt/core.h>

#include <list>
#include <set>

#include "logs/dialect.hpp"
#include "logs/draft/logged_turn.hpp"
#include "logs/evidence.hpp"
#include "logs/failure_text.hpp"

namespace sandglass {
namespace {

using enum LogEvent;

/// Short calls let a turn end when the log says that it did.
constexpr Duration short_call = 100ms;
constexpr Duration discovery_patience = 5s;
constexpr int64_t most_subagents = 8;

bool asks_for_sandbox(const LogEntry& entry) {
  return entry.event >= Prepares && entry.event <= Discovered;
}

/// Reads the log in order, and follows each caller from its first line to its end.
class TurnReader {
 public:
  explicit TurnReader(Draft& draft) : draft_(draft), log_(draft.log) {}

  void run() {
    for (index_ = 0; index_ < log_.size(); ++index_) {
      const LogEntry& entry = log_[index_];
      now_ = *entry.at;
      end_silent_turns();
      if (entry.event == Starts) read_start(entry);
      if (entry.event == ShutsDown) drop_handles(entry.on);
      if (entry.event == CallFailed) {
        read_failed_call(entry);
      } else if (!entry.thread.empty()) {
        if (threads_.insert(entry.thread).second) imply_past(entry);
        read(entry);
      }
      last_line_[entry.on] = now_;
    }
    while (!open_.empty()) end_with_log(open_.begin());
    for (LoggedTurn& turn : ended_) write_turn(std::move(turn), draft_);
  }

 private:
  using Turn = std::list<LoggedTurn>::iterator;
  using Place = std::pair<std::string, std::string>;  ///< a gateway and a thread

  Turn turn_of(const std::string& gateway, const std::string& thread) {
    return std::ranges::find_if(
        open_, [&](const LoggedTurn& turn) { return turn.step.on == gateway && turn.step.thread == thread; });
  }

  Turn begin(const std::string& gateway, const std::string& thread, Time at) {
    const Step step{.at = std::max(at, started_[gateway]),
                    .action = Action::Turn,
                    .on = gateway,
                    .thread = thread,
                    .takes = short_call,
                    .queued = takes_turns_,
                    .async = takes_turns_};
    return open_.insert(open_.end(), {.step = step, .last_line = step.at});
  }

  void end(Turn turn, Time at) {
    turn->end = last_end_[turn->step.thread] = at;
    ended_.splice(ended_.end(), open_, turn);
  }

  /// A run that is cancelled or fails logs no release. Its sandbox was last used at `used_until` or later.
  void end_unseen(Turn turn, Time used_until) {
    Step& step = turn->step;
    if (turn->waits_since && turn->may_be_cancelled && takes_turns_)
      step.cancel_after = turn->last_line + 300ms - step.at;
    step.fails = tells_releases_;
    const Time earliest = std::max(turn->last_line, turn->acquired.value_or(Time{})) + 800ms;
    if (takes_turns_) turn->used_until = used_until;
    end(turn, takes_turns_ ? earliest : std::max(earliest, used_until));
  }

  Time last_use_if_not_reaped(Time by) const {
    const Duration idle_timeout = draft_.settings.idle_timeout;
    return idle_timeout > 0s ? std::min(now_, by - idle_timeout + 10s) : Time{};
  }

  /// A run that goes on acquires again once its gateway has dropped the sandbox.
  void end_silent_turns() {
    const auto is_silent = [&](const LoggedTurn& turn) {
      return !turn.waits_since && !turn.quiet.empty() &&
             now_ - 3 * longest_silence > std::max(turn.quiet.back().until, turn.last_line);
    };
    for (Turn turn; takes_turns_ && (turn = std::ranges::find_if(open_, is_silent)) != open_.end();)
      end_unseen(turn, last_use_if_not_reaped(turn->quiet.back().until));
  }

  /// What befalls a turn that is still open must not be lost.
  void end_with_log(Turn turn) {
    if (turn->waits_since && now_ > turn->last_line + 2min) return end_unseen(turn, {});
    end(turn, now_ + 30s);
  }

  void hold(LoggedTurn& turn, const LoggedHandle& handle, Time from) {
    if (!turn.acquired) turn.acquired = from;
    if (turn.quiet.empty() || turn.quiet.back().until < Time{forever}) turn.quiet.push_back({handle, from});
  }

  void drop_handle(const std::string& gateway, const std::string& thread, Time at) {
    active_.erase({gateway, thread});
    const auto turn = turn_of(gateway, thread);
    if (turn != open_.end() && !turn->quiet.empty())
      turn->quiet.back().until = std::min(turn->quiet.back().until, at);
  }

  void drop_handles(const std::string& gateway) {
    for (const std::string& thread : threads_) drop_handle(gateway, thread, now_);
  }

  void read_start(const LogEntry& entry) {
    started_[entry.on] = now_;
    drop_handles(entry.on);
    const auto is_its = [&](const LoggedTurn& turn) { return turn.step.on == entry.on; };
    for (Turn turn; (turn = std::ranges::find_if(open_, is_its)) != open_.end();)
      end_unseen(turn, last_use_if_not_reaped(last_line_[entry.on]));
  }

  /// A sandbox that the log does not show being made had a turn before the log begins.
  void imply_past(const LogEntry& entry) {
    if (entry.event >= Prepares && entry.event <= Created) return;
    const bool fails_later =
        draft_.after(index_, [](auto& one) { return one.event == CallFailed; }) != nullptr;
    const bool is_reaped = entry.event == Reaps || entry.event == Stopped;
    const bool from_peer = entry.event == Adopted || entry.event == Discovered || (is_reaped && fails_later);
    const std::string maker = !from_peer ? entry.on : gateway_name(entry.on == gateway_name(0) ? 1 : 0);
    const auto turn = begin(maker, entry.thread, Time{});
    LoggedSandbox* sandbox = draft_.sandboxes.at(index_);
    hold(*turn, active_[{maker, entry.thread}] = {sandbox, sandbox->port}, turn->step.at + 3s);
    const bool in_use = entry.event == Released || entry.event == Reused ||
                        (from_peer && fails_later && entry.event != Discovered);
    if (!in_use) {
      active_.erase({maker, entry.thread});
      end(turn, *turn->acquired);
    }
    // A peer that starts later adopts what it finds running.
    if (from_peer && !last_line_.contains(entry.on) && entry.event != Discovered) {
      started_[entry.on] = entry.event == Adopted ? now_ : Time{8s};
      draft_.scenario.steps.push_back({.at = started_[entry.on], .action = Action::Start, .on = entry.on});
    }
    draft_.notes.push_back(
        fmt::format("inferred a turn of {} on {} before the log begins", entry.thread, maker));
  }

  void read(const LogEntry& entry) {
    if (asks_for_sandbox(entry)) read_acquire(entry);
    if (entry.event == Released) read_release(entry);
    const auto turn = turn_of(entry.on, entry.thread);
    const bool in_turn = turn != open_.end();
    if (in_turn && turn->waits_since && fails_the_wait(entry, *turn)) turn->may_be_cancelled = false;
    if (entry.event == Reaps && in_turn && turn->acquired && tells_releases_) read_reap_of_active(turn);
    if (entry.event == Unready)
      draft_.infer({.at = std::min(draft_.sandboxes.at(index_)->launched, now_ - 60s) - 1s,
                    .action = Action::SlowStart,
                    .thread = entry.thread,
                    .takes = 80s},
                   "it never becomes ready");
    if (entry.event == Reaps || entry.event == Stopped || entry.event == Unhealthy ||
        entry.event == LostLease)
      drop_handle(entry.on, entry.thread, now_);
    if (entry.event == Stopped) allow_for_skew(entry);
    if (draft_.has_table && (entry.event == Evicted || is_stop_with_no_reason(entry))) imply_newcomer(entry);
  }

  bool fails_the_wait(const LogEntry& entry, const LoggedTurn& turn) const {
    const Duration waited = now_ - turn.last_line;
    if (entry.event == Complains && says_the_name_is_taken(entry.text)) return true;
    if (entry.event == Unready || entry.event == RolledBack) return waited < 3min;
    const LogEntry* reason = draft_.after(index_, [&](const LogEntry& one) { return one.on == entry.on; });
    const bool is_of_orphan = reason != nullptr && reason->thread == entry.thread &&
                              (reason->event == Reaps || reason->event == Evicted);
    return (entry.event == Stopped || entry.event == Complains) && waited > 55s && waited < 3min &&
           !is_of_orphan;
  }

  /// The thread's next line that a caller logs.
  const LogEntry* next_work(size_t index) const {
    return draft_.after(index, [&](const LogEntry& later) {
      return later.thread == log_[index].thread && (asks_for_sandbox(later) || later.event == Released);
    });
  }

  size_t index_of(const LogEntry& entry) const { return static_cast<size_t>(&entry - log_.data()); }

  /// An upload acquires beside a turn, and never releases.
  bool is_upload(const LogEntry& entry) {
    if (!draft_.has_table || !tells_releases_) return false;
    if (entry.event == Reused)
      return last_end_.contains(entry.thread) || turn_of(entry.on, entry.thread) != open_.end();
    const LogEntry* next = next_work(index_);
    return entry.event != Prepares && entry.event != Launched && next != nullptr && next->event == Released &&
           next->on != entry.on && turn_of(next->on, entry.thread) != open_.end() &&
           turn_of(entry.on, entry.thread) == open_.end();
  }

  /// A conversation has one run at a time, so one that goes on elsewhere has ended here.
  void end_turns_elsewhere(const LogEntry& entry) {
    const auto is_over = [&](const LoggedTurn& turn) {
      return turn.step.thread == entry.thread && turn.step.on != entry.on;
    };
    for (Turn turn; takes_turns_ && (turn = std::ranges::find_if(open_, is_over)) != open_.end();)
      end_unseen(turn, last_use_if_not_reaped(now_ + draft_.settings.renewal_interval));
  }

  /// When the caller came whose first line this is. It may have waited for a sandbox that was being stopped.
  Time arrival(const LogEntry& entry) {
    LoggedSandbox* sandbox = draft_.sandboxes.at(index_);
    if (entry.event == Created) return sandbox->launched > now_ - 4s ? sandbox->launched : now_;
    if (sandbox == nullptr || !sandbox->stopped || !draft_.has_table) return now_;
    const Time stopped = *sandbox->stopped;
    Time came = now_;
    if (entry.event == Prepares && stopped > now_) {
      came -= discovery_patience + 100ms;
    } else if (entry.event == Prepares && meets_its_name()) {
      draft_.cues.push_back({Choice::RemovalTime, entry.thread, stopped, info(Choice::RemovalTime).high});
      return std::clamp(now_, stopped + 50ms, stopped + 300ms);
    } else if (entry.event == Discovered && stopped < now_ && now_ - stopped <= discovery_patience + 500ms) {
      came = std::min(stopped - 100ms, now_ - 1s);
      const Time answered =
          came + std::min<Duration>(std::chrono::round<std::chrono::seconds>(now_ - came), 4s);
      // What answered was the port's next owner.
      for (LoggedSandbox& other : draft_.sandboxes.all) {
        if (other.port == sandbox->port && other.launched > came && other.launched < now_)
          other.ready = std::min(other.ready, answered - 100ms);
      }
    } else {
      if (stopped > now_ && is_handover(entry.event) && stopped - now_ < 10s)
        sandbox->last_answer = std::min(stopped, now_ + 1500ms);
      return now_;
    }
    sandbox->last_answer = came - 200ms;
    return came;
  }

  bool meets_its_name() const {
    const LogEntry* next = draft_.after(index_, [&](auto& one) { return one.thread == log_[index_].thread; });
    return next != nullptr && next->event == Complains && says_the_name_is_taken(next->text);
  }

  /// A release parks the sandbox at once, but its line waits for a call in flight.
  bool is_released_soon(const LogEntry& entry) const {
    const LogEntry* next = next_work(index_);
    return next != nullptr && next->event == Released && next->on == entry.on && *next->at < now_ + 5s;
  }

  void end_subagent(LoggedTurn& turn, Time at) {
    drop_handle(turn.step.on, turn.step.thread, at);
    turn.subagent_ends.push_back(at);
    turn.waits_since.reset();
  }

  void read_acquire(const LogEntry& entry) {
    LoggedSandbox* sandbox = draft_.sandboxes.at(index_);
    const LoggedHandle handle{sandbox, entry.port != 0 || sandbox == nullptr ? entry.port : sandbox->port};
    if (is_upload(entry)) {
      active_.try_emplace({entry.on, entry.thread}, handle);
      draft_.scenario.steps.push_back(
          {.at = now_, .action = Action::Upload, .on = entry.on, .thread = entry.thread, .beside = true});
      return draft_.scenario.provider->logs->allow_uploads(draft_.scenario.config);
    }
    end_turns_elsewhere(entry);
    auto turn = turn_of(entry.on, entry.thread);
    const bool goes_on_waiting = turn != open_.end() && turn->waits_since &&
                                 (entry.event == Launched || entry.event == Created ||
                                  (entry.event == Discovered && !turn->may_be_cancelled));
    const bool has_it = active_.contains({entry.on, entry.thread});
    if (turn != open_.end() && has_it && entry.event == Reclaimed && takes_turns_ &&
        is_released_soon(entry)) {
      end_subagent(*turn, now_ - 500ms);
      turn->owes_a_release = true;
    } else if (turn != open_.end() && !goes_on_waiting && (turn->waits_since || has_it)) {
      end_unseen(turn, tells_releases_ ? last_use_if_not_reaped(now_) : now_ - 2s);
      turn = open_.end();
    }
    if (turn == open_.end()) {
      turn = begin(entry.on, entry.thread, arrival(entry));
    } else if (!goes_on_waiting) {
      turn->logged_calls.push_back(arrival(entry));
    }
    turn->last_line = now_;
    if (is_handover(entry.event)) {
      turn->waits_since.reset();
      hold(*turn, active_[{entry.on, entry.thread}] = handle, now_);
    } else if (!turn->waits_since) {
      turn->waits_since = now_;
      turn->may_be_cancelled = true;
    }
  }

  /// A subagent's release looks like a turn's. Two in a row, with no hand-over between, tell them apart.
  bool is_subagents(const LogEntry& release) const {
    const LogEntry* last = &release;
    while (const LogEntry* next = next_work(index_of(*last))) {
      if (next->on != release.on) return false;
      if (last->event == Released && *next->at - *last->at > longest_silence) return false;
      if (last->event == Released && next->event == Released) return true;
      last = next;
    }
    return false;
  }

  /// A parent asks its model before it ends, so a release in the same moment as a subagent's is another's.
  bool is_siblings(const LoggedTurn& turn) const {
    const LogEntry* next = next_work(index_);
    return !turn.subagent_ends.empty() && now_ - turn.subagent_ends.back() < 600ms && next != nullptr &&
           next->on == turn.step.on && *next->at < now_ + longest_silence;
  }

  /// A run that has its conversation's sandbox id from an earlier one logs no acquire.
  Turn begin_with_saved_id(const LogEntry& entry, const std::string& thread, Time at) {
    end_turns_elsewhere({.on = entry.on, .thread = thread});
    const auto turn = begin(entry.on, thread, std::min(now_, std::max(at, last_end_[thread])));
    if (const auto handle = active_.find({entry.on, thread}); handle != active_.end()) {
      hold(*turn, handle->second, turn->step.at);
    } else {
      turn->step.no_tools = true;
    }
    return turn;
  }

  void read_release(const LogEntry& entry) {
    const bool waited_for_store =
        index_ > 0 && log_[index_ - 1].event == StoreFailed && log_[index_ - 1].thread == entry.thread &&
        now_ - *log_[index_ - 1].at < 1s && says_it_timed_out(log_[index_ - 1].text);
    const Time began = waited_for_store ? now_ - store_timeout : now_;
    auto turn = turn_of(entry.on, entry.thread);
    if (turn != open_.end() && std::exchange(turn->owes_a_release, false)) return;
    if (turn != open_.end() && turn->waits_since && turn->may_be_cancelled && !turn->acquired) {
      end_unseen(turn, {});
      turn = open_.end();
    }
    if (turn == open_.end() && takes_turns_) turn = begin_with_saved_id(entry, entry.thread, began - 300ms);
    drop_handle(entry.on, entry.thread, began);
    if (turn == open_.end()) return;
    turn->last_line = now_;
    if (turn->acquired && std::ssize(turn->subagent_ends) < most_subagents &&
        (is_subagents(entry) || is_siblings(*turn))) {
      end_subagent(*turn, began);
    } else {
      end(turn, began);
    }
  }

  /// Either one long call kept the turn from showing activity, or it ended long ago.
  void read_reap_of_active(Turn turn) {
    const LogEntry* next = next_work(index_);
    const LoggedSandbox* sandbox = draft_.sandboxes.at(index_);
    const Duration idle_timeout = draft_.settings.idle_timeout;
    const bool comes_back = next != nullptr && next->on == turn->step.on && next->event == Released &&
                            *next->at < sandbox->stopped.value_or(now_) + 5s;
    if (comes_back && sandbox->stopped > now_ + 12s) {
      turn->step.takes = std::min<Duration>(idle_timeout + 70s, 9min);
    } else {
      end_unseen(turn, now_ - idle_timeout - 28s);
    }
  }

  /// The line does not say which sandbox the call went to. The likeliest is one that cannot answer.
  void read_failed_call(const LogEntry& entry) {
    if (draft_.has_table && !entry.text.empty() && !is_unreachable(entry.text)) return;
    const auto suspicion = [&](const std::pair<const Place, LoggedHandle>& each) {
      const auto& [place, handle] = each;
      const LoggedSandbox& sandbox = *handle.sandbox;
      const bool is_gone = draft_.sandboxes.reached(sandbox, handle.port, now_) == nullptr;
      return std::tuple{place.first == entry.on, is_gone || (sandbox.died && sandbox.last_seen <= now_),
                        turn_of(place.first, place.second) != open_.end(), is_gone};
    };
    const auto suspect = std::ranges::max_element(active_, {}, suspicion);
    if (suspect == active_.end() || suspect->first.first != entry.on) return;
    const std::string& thread = suspect->first.second;
    LoggedSandbox& sandbox = *suspect->second.sandbox;
    auto turn = turn_of(entry.on, thread);
    if (turn == open_.end()) turn = begin_with_saved_id(entry, thread, now_);
    // The sandbox must last until it has been handed over.
    const Time called = turn->quiet.empty() ? now_ : std::max(now_, turn->quiet.back().from + 700ms);
    turn->logged_calls.push_back(called);
    turn->last_line = now_;
    if (sandbox.stopped && *sandbox.stopped < now_ + Duration{info(Choice::StopTime).high}) {
      if (*sandbox.stopped > now_)
        sandbox.last_answer = std::min(sandbox.last_answer.value_or(now_), called + 50ms);
    } else if (sandbox.port == suspect->second.port && sandbox.last_seen <= now_ &&
               sandbox.died.value_or(now_) >= now_) {
      sandbox.died = tells_releases_ ? called + 50ms : std::max(sandbox.last_seen, now_ - 10s);
      sandbox.why_dead = "calls to it fail, and nothing stopped it";
    } else if (sandbox.port == suspect->second.port && sandbox.died && sandbox.last_seen < now_ + 1min &&
               sandbox.last_seen > now_ && draft_.has_table) {
      draft_.infer({.at = sandbox.last_seen - 1s, .action = Action::ApiError, .lasts = 2s},
                   "a sandbox that refuses calls is handed out once more");
      sandbox.last_seen = now_;
      sandbox.died = called + 50ms;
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
    return entry.event == Stopped && draft_.after(index_, is_own) == nullptr &&
           std::ranges::none_of(std::span{log_}.first(index_), gives_reason);
  }

  /// An eviction makes room for a caller, whom an excerpt may not have shown yet.
  void imply_newcomer(const LogEntry& eviction) {
    const auto asked = [&](const LogEntry& one) {
      return one.on == eviction.on && one.event == Prepares && *one.at > now_ - 3min;
    };
    const auto waits = [&](const LoggedTurn& one) { return one.waits_since && one.step.on == eviction.on; };
    if (std::ranges::any_of(open_, waits) || std::ranges::any_of(std::span{log_}.first(index_), asked))
      return;
    const auto next = std::span{log_}.subspan(index_, std::min<size_t>(log_.size() - index_, 4));
    const auto launch = std::ranges::find_if(next, [&](const LogEntry& one) {
      return one.on == eviction.on && (one.event == Launched || one.event == Created);
    });
    if (launch != next.end()) {
      begin(eviction.on, launch->thread, draft_.sandboxes.at(index_)->stopped.value_or(now_) - 5s)
          ->waits_since = now_;
    } else {
      end(begin(eviction.on, fmt::format("x{}", index_), now_ - 5s), now_);
      draft_.scenario.config["replicas"] = 1.0;
    }
  }

  /// Clocks differ between hosts. A peer that finds the lease taken just after a stop has met that stop's
  /// mark.
  void allow_for_skew(const LogEntry& stop) {
    const LogEntry* next = draft_.after(index_, [&](const LogEntry& later) {
      return later.thread == stop.thread && (later.on != stop.on || asks_for_sandbox(later));
    });
    std::optional<Time>& stopped = draft_.sandboxes.at(index_)->stopped;
    if (stopped == now_ && next != nullptr && *next->at <= now_ + 5s && next->event == LostLease)
      stopped = *next->at + 700ms;
  }

  Draft& draft_;
  const std::vector<LogEntry>& log_;
  const bool tells_releases_ = draft_.says(Released);
  /// The application's own callers, which run one at a time in each conversation.
  const bool takes_turns_ = tells_releases_ && !draft_.scenario.provider->has(Trait::Adapter);
  size_t index_ = 0;
  Time now_{};
  std::list<LoggedTurn> open_;  ///< oldest first
  std::list<LoggedTurn> ended_;
  std::map<Place, LoggedHandle> active_;
  std::map<std::string, Time> started_;
  std::map<std::string, Time> last_end_;  ///< by thread
  std::set<std::string> threads_;
  std::map<std::string, Time> last_line_;  ///< by gateway
};

}  // namespace

void draft_turns(Draft& draft) {
  TurnReader{draft}.run();
}

}  // namespace sandglass
