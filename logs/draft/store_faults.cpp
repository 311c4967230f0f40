#include "logs/draft/parts.hpp"
#include "logs/failure_text.hpp"

namespace sandglass {
namespace {

using enum LogEvent;

/// A timer of the run may be this far from the log's.
constexpr Duration timer_drift = 900ms;

class StoreReader {
 public:
  explicit StoreReader(Draft& draft) : draft_(draft) {}

  void run() {
    for (index_ = 0; index_ < draft_.log.size(); ++index_) {
      const LogEntry& entry = draft_.log[index_];
      now_ = *entry.at;
      if (entry.event == Starts)
        std::erase_if(leases_, [&](auto& each) { return each.second.on == entry.on; });
      if (entry.event == StoreFailed) imply_outage(entry);
      if (entry.event == RolledBack && !is_stopped_by_peer(entry)) imply_outage(entry);
      if (!entry.thread.empty()) follow_lease(entry);
    }
  }

 private:
  struct Lease {
    std::string on;
    Time since;
    bool by_handover;
  };

  void evict(const std::string& thread, Time at, std::string_view because) {
    draft_.infer({.at = at, .action = Action::RedisEvict, .thread = thread}, because);
  }

  void follow_lease(const LogEntry& entry) {
    const auto known = leases_.find(entry.thread);
    const Lease* lease = known == leases_.end() ? nullptr : &known->second;
    const LoggedSandbox* sandbox = draft_.sandboxes.at(index_);
    const bool finds_none = entry.event == Complains && says_it_is_gone(entry.text);
    // Whoever stops a sandbox deletes its lease, which a peer with a stale entry then writes again.
    if (entry.event == Reestablished && (lease != nullptr || sandbox->launched == Time{})) {
      evict(entry.thread,
            lease == nullptr ? now_ - timer_drift : std::max(now_ - timer_drift, just_after(*lease)),
            "a lease is re-established, so the store had lost it");
    }
    if ((entry.event == Stopped || finds_none) && lease != nullptr && lease->on != entry.on &&
        draft_.scenario.provider->has(Trait::SharesLeases) && draft_.says(Released))
      explain_stop_of_a_peers(entry, *lease);
    if (is_handover(entry.event) || entry.event == Adopted || entry.event == Reestablished)
      leases_[entry.thread] = {entry.on, now_, is_handover(entry.event)};
    if (entry.event == Stopped || finds_none || entry.event == Launched) leases_.erase(entry.thread);
    if (is_handover(entry.event)) outages_.erase(entry.on);
  }

  static Time just_after(const Lease& lease) { return lease.since + 100ms; }

  /// The lease vanished before the stopper claimed it, or else the mark of its stop did before the hand-over.
  void explain_stop_of_a_peers(const LogEntry& stop, const Lease& lease) {
    const std::optional<Time> began = start_of_stop(stop);
    const Duration longest_stop{info(Choice::StopTime).high};
    const Time earliest = began.value_or(stop.event == Stopped ? now_ - longest_stop : now_) - 300ms;
    if (began.value_or(now_) > lease.since) {
      evict(stop.thread, std::max(earliest, just_after(lease)),
            "a gateway stops a sandbox whose lease was a peer's");
    }
    if (earliest < lease.since && lease.by_handover)
      evict(stop.thread, lease.since - 300ms, "a sandbox is handed out while it is being stopped");
  }

  /// Nothing for a stop that a timer began.
  std::optional<Time> start_of_stop(const LogEntry& stop) const {
    const LogEntry* reason = draft_.after(index_, [&](const LogEntry& one) { return one.on == stop.on; });
    const bool makes_room = reason != nullptr && reason->event == Evicted;
    std::optional<Time> last_stop;
    for (size_t index = index_; index-- > 0 && *draft_.log[index].at > now_ - 10min;) {
      const LogEntry& earlier = draft_.log[index];
      if (earlier.on != stop.on) continue;
      if (earlier.event == Starts) break;
      if (earlier.event == ShutsDown) return last_stop.value_or(*earlier.at);
      if (earlier.event == Stopped && !last_stop) last_stop = earlier.at;
      const bool is_its_reason = earlier.thread == stop.thread && *earlier.at > now_ - 2min &&
                                 (earlier.event == Reaps || earlier.event == RolledBack);
      if (makes_room ? earlier.event == Prepares : is_its_reason) return earlier.at;
    }
    return std::nullopt;
  }

  bool is_stopped_by_peer(const LogEntry& entry) const {
    const LogEntry* stop = draft_.after(
        index_, [&](const LogEntry& one) { return one.thread == entry.thread && one.event == Stopped; });
    return stop != nullptr && stop->on != entry.on && *stop->at < now_ + 12s;
  }

  void imply_outage(const LogEntry& entry) {
    const bool hung = says_it_timed_out(entry.text);
    Time& asked = last_asked_[entry.on];
    asked = std::max(hung ? now_ - store_timeout : now_, asked + 1ms);
    draft_.cues.push_back({Choice::OutageHangs, entry.on, asked, hung ? 1 : 0});
    std::vector<Step>& steps = draft_.scenario.steps;
    if (const auto known = outages_.find(entry.on); known != outages_.end()) {
      Step& outage = steps[known->second];
      if (asked - (outage.at + *outage.lasts) < 2 * store_timeout) {
        outage.lasts = std::max(*outage.lasts, asked + timer_drift - outage.at);
        return;
      }
    }
    outages_[entry.on] = steps.size();
    const bool has_peers = std::ranges::any_of(draft_.log, [&](auto& one) { return one.on != entry.on; });
    draft_.infer({.at = asked - timer_drift,
                  .action = Action::RedisOutage,
                  .on = has_peers ? entry.on : "",
                  .lasts = 2 * timer_drift},
                 "the store does not answer");
  }

  Draft& draft_;
  size_t index_ = 0;
  Time now_{};
  std::map<std::string, Lease> leases_;     ///< by thread
  std::map<std::string, Time> last_asked_;  ///< by gateway
  std::map<std::string, size_t> outages_;   ///< by gateway: the step of its latest
};

}  // namespace

void draft_store_faults(Draft& draft) {
  StoreReader{draft}.run();
}

}  // namespace sandglass
