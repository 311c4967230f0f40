#include "logs/draft/sandboxes.hpp"

#include <algorithm>

#include "logs/failure_text.hpp"

namespace sandglass {
namespace {

constexpr Duration usual_start = 3s;
/// Readiness is polled once a second.
constexpr Duration half_a_poll = 500ms;

void imply_death(LoggedSandbox* sandbox, Time by, std::string_view because) {
  if (sandbox == nullptr || sandbox->has_ended()) return;
  sandbox->died = by - std::clamp<Duration>((by - sandbox->last_seen) / 2, 0s, 1s);
  sandbox->why_dead = because;
}

}  // namespace

bool LoggedSandbox::serves(Time time) const {
  const Duration longest_drawn{info(Choice::StopTime).high};
  if (time < ready || (died && time > *died - 1s)) return false;
  return !stopped || time < last_answer.value_or(*stopped - longest_drawn) - 1s;
}

SandboxHistory::SandboxHistory(std::span<const LogEntry> log, const Scenario& scenario)
    : reuses_ports_(scenario.backend == Backend::Docker),
      tells_launches_(std::ranges::count(log, LogEvent::Launched, &LogEntry::event) > 0),
      tells_stops_(std::ranges::count(log, LogEvent::Stopped, &LogEntry::event) > 0),
      // A learned message may be the same for a new sandbox and for one that was running.
      created_is_new_(scenario.provider->logs != nullptr) {
  for (const LogEntry& entry : log) {
    if (!entry.thread.empty()) read(entry);
    by_entry_.push_back(newest_[entry.thread]);
  }
}

const LoggedSandbox* SandboxHistory::reached(const LoggedSandbox& meant, int64_t port, Time time) const {
  if (!reuses_ports_ || port == 0) return meant.serves(time) ? &meant : nullptr;
  const auto found = std::ranges::find_if(
      all, [&](const LoggedSandbox& each) { return each.port == port && each.serves(time); });
  return found == all.end() ? nullptr : &*found;
}

LoggedSandbox& SandboxHistory::begin(const LogEntry& entry, Time launched) {
  LoggedSandbox*& newest = newest_[entry.thread];
  const auto asked = found_none_.find(entry.thread);
  const bool was_missed =
      newest != nullptr && asked != found_none_.end() && asked->second > newest->last_seen;
  imply_death(newest, was_missed ? asked->second : launched, "it is made anew, and nothing stopped it");
  newest = &all.emplace_back(LoggedSandbox{entry.thread, 0, launched, launched + usual_start, launched});
  take_port(*newest, entry.port);
  return *newest;
}

void SandboxHistory::take_port(LoggedSandbox& taker, int64_t port) {
  if (port == 0 || taker.port != 0) return;
  for (LoggedSandbox& other : all) {
    if (reuses_ports_ && other.port == port && taker.launched > other.launched)
      imply_death(&other, taker.launched, "its port passes to another sandbox");
  }
  taker.port = port;
}

void SandboxHistory::read(const LogEntry& entry) {
  using enum LogEvent;
  const Time now = *entry.at;
  LoggedSandbox* sandbox = newest_[entry.thread];
  if (entry.event == Prepares) {
    found_none_[entry.thread] = now;
    return;
  }
  const bool is_unannounced = entry.event == Created && !tells_launches_ &&
                              (created_is_new_ || (sandbox != nullptr && sandbox->has_ended()));
  if (entry.event == Launched) {
    sandbox = &begin(entry, now);
  } else if (is_unannounced || (entry.event == Created && sandbox == nullptr)) {
    sandbox = &begin(entry, std::max(Time{}, now - usual_start));
  } else if (sandbox == nullptr) {
    sandbox = &begin(entry, Time{});
  }
  const bool is_starting = sandbox->last_seen == sandbox->launched && sandbox->launched > Time{};
  if (is_handover(entry.event)) take_port(*sandbox, entry.port);
  if (is_starting && (is_handover(entry.event) || entry.event == RolledBack)) {
    const Time polled = now - half_a_poll;
    sandbox->ready = entry.event == Discovered ? std::min(sandbox->ready, polled) : polled;
    // With no stop line yet, a sandbox that was rolled back is still there.
    sandbox->last_seen = now;
  }
  if ((is_handover(entry.event) || entry.event == Adopted) && !sandbox->has_ended()) sandbox->last_seen = now;
  if (entry.event == Created) made_[{entry.on, entry.thread}] = sandbox;
  if (entry.event == Discovered || entry.event == Adopted) made_.erase({entry.on, entry.thread});

  if (entry.event == Stopped || (entry.event == Reaps && !tells_stops_)) {
    // A gateway that is held up logs a stop late, when its port may have passed on.
    if (sandbox->died && now - *sandbox->died < 5s) sandbox->died.reset();
    if (!sandbox->has_ended()) sandbox->stopped = now;
    if (is_starting) sandbox->ready = now + 10s;
  }
  if (entry.event == Unhealthy)
    imply_death(sandbox, now, "it fails its health check, and nothing stopped it");
  if (entry.event == Complains && says_it_is_gone(entry.text)) {
    const auto own = made_.find({entry.on, entry.thread});
    if (is_starting && now - sandbox->launched < 70s) {
      imply_death(sandbox, sandbox->launched + 1s, "it never becomes ready, and is gone");
    } else if (own == made_.end() || own->second == sandbox || is_starting)
      imply_death(sandbox, now, "a stop finds it gone");
  }
}

}  // namespace sandglass
