#include "logs/gateway_guess.hpp"

#include <set>

#include "logs/evidence.hpp"
#include "logs/failure_text.hpp"
#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"

namespace sandglass {
namespace {

constexpr int slight = 1;
constexpr int uncommon = 3;
constexpr int rare = 5;

int unless(bool fits, int cost) {
  return fits ? 0 : cost;
}

bool ends_a_stop(const LogEntry& entry) {
  return entry.event == LogEvent::Stopped ||
         (entry.event == LogEvent::Complains && !entry.thread.empty() && says_it_is_gone(entry.text));
}

/// A release looks at the lease too, just before its own line.
bool comes_with_a_caller(std::span<const LogEntry> log, size_t index) {
  for (const LogEntry& later : log.subspan(index + 1)) {
    if (*later.at > *log[index].at + 1s) break;
    if (later.thread == log[index].thread && later.event >= LogEvent::Prepares &&
        later.event <= LogEvent::Released)
      return true;
  }
  return false;
}

}  // namespace

LogFacts::LogFacts(std::span<const LogEntry> entries, const Scenario& scenario)
    : log(entries),
      settings(scenario.config, *scenario.provider),
      knows_replicas(scenario.config.contains("replicas")),
      sandboxes(entries, scenario) {
  std::set<std::string_view> threads;
  std::map<int64_t, const LoggedSandbox*> by_port;
  for (size_t index = 0; index < log.size(); ++index) {
    const LogEntry& entry = log[index];
    told.insert(entry.event);
    has_no_past.push_back(!entry.thread.empty() && threads.insert(entry.thread).second);
    std::vector<int64_t>& free = ports_passed_over.emplace_back();
    if (entry.event != LogEvent::Launched || entry.port == 0 || sandboxes.at(index) == nullptr) continue;
    for (const auto& [port, last] : by_port) {
      if (port < entry.port && last->stopped.value_or(last->died.value_or(Time{forever})) < *entry.at - 1s)
        free.push_back(port);
    }
    by_port[entry.port] = sandboxes.at(index);
  }
}

GatewayGuess::Tracked GatewayGuess::entry_for(std::string_view thread) const {
  const auto found = std::ranges::find(pool_, thread, &Tracked::thread);
  return found == pool_.end() ? Tracked{} : *found;
}

// Its constructor asks the store about each sandbox in turn, and only then starts its timers.
bool GatewayGuess::is_being_built(Time now) const {
  return started_ && now - *started_ < 1min && now - *renewed_ < 7s &&
         std::ranges::none_of(pool_, &Tracked::ran_last);
}

int64_t GatewayGuess::count(Has has) const {
  return std::ranges::count(pool_, has, &Tracked::has);
}

// A gateway takes the lowest port that is free, and that it has not given to a sandbox which it never
// stopped.
int GatewayGuess::cost_of_launch(const LogFacts& facts, size_t index, const Tracked& tracked) const {
  const auto is_reserved = [&](int64_t port) { return contains(reserved_ports_, port); };
  const bool port_fits = !started_ || (!is_reserved(facts.log[index].port) &&
                                       std::ranges::all_of(facts.ports_passed_over[index], is_reserved));
  return unless(tracked.has == Has::Starting || !facts.told.contains(LogEvent::Prepares), impossible) +
         unless(!tracked.owes_eviction, uncommon) + unless(port_fits, rare);
}

int GatewayGuess::cost_of_stop(const LogFacts& facts, const LogEntry& entry, const Tracked& tracked) const {
  if (tracked.has == Has::Nothing && !tracked.is_stopping) return impossible;
  const bool is_idle = *entry.at - tracked.since >= facts.settings.idle_timeout || !started_;
  const bool has_reason = shut_down_ || tracked.is_stopping || tracked.has == Has::Starting ||
                          entry.event == LogEvent::Complains ||
                          (tracked.has == Has::Warm && (is_idle || count(Has::Starting) > 0));
  return unless(tracked.owns, slight) + unless(has_reason, uncommon);
}

int GatewayGuess::cost_of_renewal(const LogFacts& facts, size_t index, const Tracked& tracked) const {
  const LogEntry& entry = facts.log[index];
  if (is_of_reconciliation(entry.text)) return unless(is_being_built(*entry.at), 2 * slight);
  const Duration interval = facts.settings.renewal_interval;
  const Duration waited = says_it_timed_out(entry.text) ? 5s : 0s;
  const bool is_on_beat = !renewed_ || (*entry.at - *renewed_ + 1500ms) % interval <= 3500ms + waited;
  // Other timers and callers ask the store too.
  const bool may_be_off_beat = entry.event == LogEvent::StoreFailed || comes_with_a_caller(facts.log, index);
  return unless(tracked.has != Has::Nothing, entry.event == LogEvent::StoreFailed ? slight : impossible) +
         unless(is_on_beat, may_be_off_beat ? slight : rare);
}

int GatewayGuess::cost_of_failed_call(const LogFacts& facts, const LogEntry& entry) const {
  int least = impossible;
  for (const Tracked& each : pool_) {
    if (each.has != Has::Active || each.sandbox == nullptr) continue;
    const bool may_be_gone = facts.sandboxes.reached(*each.sandbox, each.port, *entry.at) == nullptr ||
                             (each.sandbox->died && each.sandbox->last_seen <= *entry.at);
    least = std::min(least, unless(may_be_gone, uncommon) + unless(each.ran_last, slight));
  }
  return least;
}

int GatewayGuess::misfit(const LogFacts& facts, size_t index) const {
  using enum LogEvent;
  const LogEntry& entry = facts.log[index];
  const Tracked tracked = entry_for(entry.thread);
  const bool has_it = tracked.has == Has::Active || tracked.has == Has::Warm;
  const int moved = unless(entry.port == 0 || tracked.port == 0 || entry.port == tracked.port, rare);
  if (ends_a_stop(entry)) return cost_of_stop(facts, entry, tracked);
  switch (entry.event) {
    case Prepares: return unless(!has_it || tracked.is_stopping, uncommon);
    case Discovered: return unless(!has_it, 2 * uncommon);
    case Adopted: return unless(!has_it, impossible);
    case Launched: return cost_of_launch(facts, index, tracked);
    case Created:
    case RolledBack:
      return unless(tracked.has == Has::Starting || !facts.told.contains(Launched), impossible);
    case Unready: return unless(tracked.has == Has::Starting || tracked.is_stopping, rare);
    case Reused: return unless(tracked.has == Has::Active, impossible) + moved;
    // A release parks the sandbox at once, but its line waits for a call in flight.
    case Reclaimed:
      return unless(tracked.has == Has::Warm, has_it && tracked.ran_last ? uncommon : impossible) + moved;
    case Released: {
      // A subagent releases too, and so does a run that never acquired.
      const bool goes_on =
          tracked.ran_last && (tracked.has != Has::Warm || *entry.at - tracked.since < longest_silence);
      return goes_on ? 0 : tracked.has == Has::Active ? 2 * slight : uncommon;
    }
    case Reaps:
      return unless(tracked.is_stopping || tracked.has == Has::Active, has_it ? slight : impossible);
    case Evicted:
      return unless(tracked.is_stopping || !facts.told.contains(Stopped), impossible) +
             unless(count(Has::Starting) > 0, uncommon);
    case Unhealthy: return unless(has_it || tracked.is_stopping, impossible);
    case Refused: return unless(has_it, impossible) + unless(!tracked.owns, slight);
    case LostLease: return cost_of_renewal(facts, index, tracked) + unless(!tracked.owns, uncommon);
    case Reestablished:
    case StoreFailed: return cost_of_renewal(facts, index, tracked);
    case CallFailed: return cost_of_failed_call(facts, entry);
    case Complains: return unless(entry.thread.empty() || tracked.has == Has::Starting, uncommon);
    default: return 0;
  }
}

int GatewayGuess::cost_of(const LogFacts& facts, size_t index) const {
  const LogEntry& entry = facts.log[index];
  int cost = unless(!is_silent_, rare);
  if (shut_down_) {
    const bool winds_up = ends_a_stop(entry) || entry.event > LogEvent::Reaps;
    cost += *entry.at - *shut_down_ > 3 * slowest_stop || entry.event == LogEvent::ShutsDown
                ? 2 * impossible
                : unless(winds_up, uncommon);
  }
  // A provider is built for its first caller.
  const LogEntry* before = index > 0 ? &facts.log[index - 1] : nullptr;
  if (before != nullptr && before->event == LogEvent::Starts && *entry.at - *before->at <= 1s)
    cost += unless(started_ == before->at, 2 * slight);
  // Before the log began, any gateway may have had it.
  return facts.has_no_past[index] && entry.event != LogEvent::Prepares ? cost : cost + misfit(facts, index);
}

void GatewayGuess::track(const LogFacts& facts, size_t index, Tracked& tracked) {
  using enum LogEvent;
  const LogEntry& entry = facts.log[index];
  const Time now = *entry.at;
  const Settings& settings = facts.settings;
  const auto park = [&] {
    tracked.has = Has::Warm;
    tracked.since = now;
    const bool reaps = settings.idle_timeout > 0s && started_;
    tracked.reaped_by = reaps ? now + settings.idle_timeout + 1min + 2 * slowest_stop : Time{forever};
  };
  if (entry.event == Prepares || (entry.event == Launched && tracked.has != Has::Starting)) {
    const bool is_full = facts.knows_replicas && count(Has::Warm) + count(Has::Active) >= settings.replicas;
    tracked = {.thread = entry.thread, .has = Has::Starting, .since = now, .ran_last = true};
    tracked.owes_eviction = is_full && count(Has::Warm) > 0 && entry.event == Prepares;
  }
  if (entry.event == Launched && entry.port != 0) reserved_ports_.push_back(tracked.port = entry.port);
  if (is_handover(entry.event) || entry.event == Adopted) {
    const LoggedSandbox* sandbox = facts.sandboxes.at(index);
    tracked = {.thread = entry.thread,
               .has = Has::Active,
               .sandbox = sandbox,
               .port = entry.port != 0 ? entry.port : sandbox->port,
               .since = now,
               .owns = true,
               .ran_last = entry.event != Adopted};
    if (entry.event == Adopted) park();
  }
  if (entry.event == Released && (tracked.has == Has::Active || facts.has_no_past[index])) {
    park();
    tracked.ran_last = true;
  } else if (entry.event == Released && tracked.has == Has::Starting) {
    tracked.has = Has::Nothing;
  } else if (entry.event == Released && tracked.ran_last && now - tracked.since < longest_silence) {
    tracked.since = now;
  }
  if (entry.event == Reestablished) tracked.owns = true;
  if (entry.event == Reestablished || entry.event == StoreFailed) tracked.due = Time{forever};
  if (ends_a_stop(entry)) std::erase(reserved_ports_, tracked.port);
  const bool stops = ends_a_stop(entry) || (entry.event == Reaps && tracked.has == Has::Active);
  if (stops || entry.event == LostLease || entry.event == Unhealthy ||
      (entry.event != Stopped && entry.event >= Reaps && entry.event <= Evicted)) {
    // The lines that follow a stop still need its entry.
    tracked.is_stopping = stops || (entry.event == LostLease && tracked.owns);
    if (tracked.has != Has::Starting) tracked.has = Has::Nothing;
    tracked.since = now;
    tracked.due = tracked.reaped_by = Time{forever};
  }
}

void GatewayGuess::follow(const LogFacts& facts, size_t index) {
  using enum LogEvent;
  const LogEntry& entry = facts.log[index];
  if (std::exchange(is_silent_, false))
    std::erase_if(pool_, [&](const Tracked& each) { return std::min(each.due, each.reaped_by) < *entry.at; });
  if (entry.event == ShutsDown) {
    shut_down_ = entry.at;
    for (Tracked& each : pool_) {
      each.due = Time{forever};
      if (each.has >= Has::Active) each.reaped_by = *entry.at + std::ssize(pool_) * slowest_stop;
    }
  }
  const bool is_renewal = entry.event == LostLease || entry.event == Reestablished ||
                          (entry.event == StoreFailed && is_of_a_renewal(entry.text));
  if ((is_renewal && !comes_with_a_caller(facts.log, index)) ||
      (is_of_reconciliation(entry.text) && is_being_built(*entry.at)))
    renewed_ = entry.at;
  if (ends_a_stop(entry) || entry.event == Refused || entry.event == StoreFailed) {
    for (Tracked& each : pool_) each.owes_eviction = false;
  }
  if (entry.thread.empty()) return;
  auto tracked = std::ranges::lower_bound(pool_, std::string_view{entry.thread}, {}, &Tracked::thread);
  if (tracked == pool_.end() || tracked->thread != entry.thread)
    tracked = pool_.insert(tracked, {.thread = entry.thread});
  track(facts, index, *tracked);
}

void GatewayGuess::overhear(const LogFacts& facts, size_t index) {
  using enum LogEvent;
  const LogEntry& entry = facts.log[index];
  const auto tracked = std::ranges::find(pool_, std::string_view{entry.thread}, &Tracked::thread);
  if (tracked == pool_.end()) return;
  if (entry.event >= Prepares && entry.event <= Discovered) tracked->ran_last = false;
  if (!is_handover(entry.event) && entry.event != Adopted && entry.event != Reestablished) return;
  tracked->owns = false;
  const bool would_tell = facts.settings.redis && (started_ || facts.told.contains(LostLease));
  if (would_tell && tracked->has >= Has::Active && !shut_down_)
    tracked->due = std::min(tracked->due, *entry.at + facts.settings.renewal_interval + 12s);
}

int GatewayGuess::pass_time(Time now) {
  std::erase_if(pool_, [&](const Tracked& each) {
    const Duration kept_for = each.is_stopping ? slowest_stop : longest_silence;
    return each.has == Has::Nothing ? now - each.since > kept_for
                                    : each.has == Has::Starting && now - each.since > 3 * slowest_stop;
  });
  const auto is_overdue = [&](const Tracked& each) { return std::min(each.due, each.reaped_by) < now; };
  if (is_silent_ || std::ranges::none_of(pool_, is_overdue)) return 0;
  is_silent_ = true;
  return uncommon + slight;
}

uint64_t GatewayGuess::hash() const {
  const auto number = [](Time time) { return static_cast<uint64_t>(time.time_since_epoch().count()); };
  uint64_t hash = mix(number(renewed_.value_or(Time{})), (shut_down_ ? 2 : 0) + (is_silent_ ? 1 : 0));
  if (has_ended()) return hash;
  for (const int64_t port : reserved_ports_) hash += mix(1, static_cast<uint64_t>(port));
  for (const Tracked& each : pool_) {
    if (each.has == Has::Nothing && !each.is_stopping && !each.ran_last) continue;
    hash = mix(mix(hash, hash_text(each.thread)), number(each.since) * 4 + static_cast<uint64_t>(each.has));
  }
  return hash;
}

}  // namespace sandglass
