#include "scenarios/logs/casting.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "model/scenario.hpp"

namespace sandglass {
namespace {

using enum Said;

/// Follows what each gateway has in its pool, and gives a line to one that could have written it.
class Casting {
 public:
  explicit Casting(std::vector<LogEntry>& log) : log_(log) {}

  void run() {
    for (index_ = 0; index_ < log_.size(); ++index_) {
      LogEntry& entry = log_[index_];
      if (entry.on.empty()) entry.on = likely_writer(entry);
      Gateway& gateway = gateways_[entry.on];
      if (entry.said == CallFailed) entry.thread = latest_use(gateway);
      follow(entry, gateway);
    }
  }

 private:
  enum class Has : uint8_t { Nothing, Starting, Active, Warm };

  struct Tracked {
    Has has = Has::Nothing;
    size_t since = 0;
  };

  struct Gateway {
    std::map<std::string, Tracked> pool;
    bool shut_down = false;
  };

  std::string likely_writer(const LogEntry& entry) {
    const std::string& thread = entry.thread;
    switch (entry.said) {
      case Starts: return best([](Gateway& one) { return one.shut_down ? 1 : 0; }, true);
      case ShutsDown: return writer_of_next({Stopped}, Has::Warm);
      case Prepares: return writer_of_next({Evicted, Refused}, Has::Warm);
      case Launched:
      case Created:
      case Unready:
      case RolledBack: return having(thread, Has::Starting);
      case Reused:
      case Released: return having(thread, Has::Active);
      case Discovered:
      case Adopted:
        return best(
            [&](Gateway& one) { return one.shut_down || one.pool[thread].has != Has::Nothing ? 0 : 1; },
            true);
      case CallFailed:
        return best([&](Gateway& one) { return rank(one.pool[latest_use(one)], Has::Active); }, false);
      case LostLease:
      case Refused:
        return best(
            [&](Gateway& one) {
              return one.pool[thread].has == Has::Nothing
                         ? 0
                         : INT32_MAX - static_cast<int64_t>(one.pool[thread].since);
            },
            false);
      default: return having(thread, Has::Warm);
    }
  }

  static int64_t rank(const Tracked& tracked, Has wanted) {
    if (tracked.has == Has::Nothing) return 0;
    return static_cast<int64_t>(tracked.since) + 1 + (tracked.has == wanted ? INT32_MAX : 0);
  }

  std::string having(const std::string& thread, Has wanted) {
    return best([&](Gateway& one) { return rank(one.pool[thread], wanted); }, false);
  }

  /// A gateway that makes room, or shuts down, gives itself away by what it stops.
  std::string writer_of_next(std::initializer_list<Said> telling, Has wanted) {
    constexpr size_t lines_near = 6;
    for (size_t next = index_ + 1; next < std::min(log_.size(), index_ + lines_near); ++next) {
      if (std::ranges::count(telling, log_[next].said) > 0) return having(log_[next].thread, wanted);
      if (log_[next].said == Launched && log_[next].thread == log_[index_].thread) break;
    }
    // Else it is one that had room.
    return best(
        [](Gateway& one) {
          return one.shut_down ? 0 : 1000 - std::ranges::count_if(one.pool, [](const auto& tracked) {
                                       return tracked.second.has != Has::Nothing;
                                     });
        },
        false);
  }

  /// The gateway that scores highest. If none scores at all, a new one or else the first.
  template <class Score>
  std::string best(Score score, bool or_new) {
    std::string chosen = gateway_name(or_new ? std::min<size_t>(gateways_.size(), most_guessed - 1) : 0);
    int64_t highest = 0;
    for (auto& [name, gateway] : gateways_) {
      if (score(gateway) <= highest) continue;
      highest = score(gateway);
      chosen = name;
    }
    return chosen;
  }

  static std::string latest_use(const Gateway& gateway) {
    const auto latest = std::ranges::max_element(
        gateway.pool, {}, [](const auto& tracked) { return rank(tracked.second, Has::Active); });
    return latest == gateway.pool.end() || latest->second.has == Has::Nothing ? "" : latest->first;
  }

  void follow(const LogEntry& entry, Gateway& gateway) {
    const auto now_has = [&](Has has) { gateway.pool[entry.thread] = {has, index_}; };
    if (entry.said == Starts) gateway = {};
    if (entry.said == ShutsDown) gateway.shut_down = true;
    if (entry.said == Prepares || entry.said == Launched) now_has(Has::Starting);
    if (is_handover(entry.said)) now_has(Has::Active);
    if (entry.said == Released || entry.said == Adopted) now_has(Has::Warm);
    // The lines that follow a stop come from its gateway too, so the entry goes with them.
    if (entry.said == Evicted || entry.said == LostLease || entry.said == Unhealthy) now_has(Has::Nothing);
    if (entry.said == Reaps && gateway.pool[entry.thread].has == Has::Warm) now_has(Has::Nothing);
  }

  static constexpr size_t most_guessed = 16;

  std::vector<LogEntry>& log_;
  size_t index_ = 0;
  std::map<std::string, Gateway> gateways_;
};

}  // namespace

void guess_gateways(std::vector<LogEntry>& log) {
  Casting{log}.run();
}

Duration guess_times(std::vector<LogEntry>& log, Duration idle_timeout) {
  constexpr Duration until_reaped = 70s;
  if (!log.front().at) {
    Time now{};
    for (size_t index = 0; index < log.size(); ++index) {
      const auto is = [&](size_t at, Said said) { return at < log.size() && log[at].said == said; };
      const bool follows_stop = is(index - 1, Stopped) || (is(index, Stopped) && is(index - 1, Reaps));
      const bool waits = !follows_stop && (is(index, Reaps) || (is(index, Stopped) && is(index + 1, Reaps)));
      log[index].at = now += waits ? idle_timeout + until_reaped : 6s;
    }
  }
  for (auto first = log.begin(); first != log.end();) {
    const auto end =
        std::find_if(first, log.end(), [&](const LogEntry& entry) { return entry.at != first->at; });
    const Duration share = Duration{1s} / (end - first + 1);
    for (Duration offset = share; first != end; ++first, offset += share)
      *first->at += std::chrono::floor<std::chrono::milliseconds>(offset);
  }
  Duration lead{};
  std::set<std::string> seen{""};
  std::set<std::string> used;
  for (const LogEntry& entry : log) {
    const Duration since_start = std::chrono::floor<std::chrono::seconds>(entry.at->time_since_epoch());
    if (entry.said == Reaps && !used.contains(entry.thread))
      lead = std::max(lead, idle_timeout + until_reaped - since_start);
    if (is_handover(entry.said) || entry.said == Released || entry.said == Adopted) used.insert(entry.thread);
    if (seen.insert(entry.thread).second && entry.said != Prepares) lead = std::max(lead, 20s - since_start);
  }
  for (LogEntry& entry : log) *entry.at += lead;
  return lead;
}

}  // namespace sandglass
