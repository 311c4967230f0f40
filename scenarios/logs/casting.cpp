#include "scenarios/logs/casting.hpp"

#include <algorithm>
#include <map>

#include "model/scenario.hpp"

// A line can come only from a gateway whose pool fits it, but that may show many lines later. So the
// likeliest ways to deal out the lines so far are all kept, and the one with the fewest oddities wins.
namespace sandglass {
namespace {

using enum Said;

constexpr size_t ways_kept = 48;
constexpr size_t most_guessed = 6;
constexpr int slightly_odd = 1;
constexpr int odd = 3;
constexpr int impossible = 8;

enum class Has : uint8_t { Nothing, Starting, Active, Warm };

struct Tracked {
  Has has = Has::Nothing;
  int callers = 0;
  int64_t port = 0;
  size_t since = 0;
  bool gone = false;  ///< it has been stopped, whether or not this gateway knows
};

struct Gateway {
  std::map<std::string_view, Tracked> pool{};
  std::optional<Time> started{};
  bool shut_down = false;
  Said last_said = Starts;

  int64_t count(Has has) const {
    return std::ranges::count(pool, has, [](const auto& entry) { return entry.second.has; });
  }

  std::string_view latest_use() const {
    const auto latest = std::ranges::max_element(pool, {}, [](const auto& entry) {
      return std::tuple{entry.second.callers > 0, entry.second.gone, entry.second.since};
    });
    return latest == pool.end() ? "" : latest->first;
  }
};

/// One way to deal out the lines so far.
struct Way {
  int oddity = 0;
  std::vector<Gateway> gateways;
  std::map<std::string_view, size_t> owners;  ///< of leases
  size_t last_choice = SIZE_MAX;
};

class Casting {
 public:
  Casting(std::vector<LogEntry>& log, const Config& config)
      : log_(log),
        replicas_(static_cast<int64_t>(number_or(config, "replicas", 1e9))),
        renewal_(from_seconds(number_or(config, "ownership.renewal_interval_seconds", 30))) {
    for (const LogEntry& entry : log) told_.insert(entry.said);
  }

  void run() {
    std::vector<Way> ways(1);
    for (size_t index = 0; index < log_.size(); ++index) ways = extended(ways, index);
    size_t next = ways.front().last_choice;
    for (size_t index = log_.size(); index-- > 0; next = choices_[next].earlier) {
      LogEntry& entry = log_[index];
      if (entry.on.empty()) entry.on = gateway_name(choices_[next].gateway);
      if (entry.said == CallFailed) entry.thread = choices_[next].thread;
    }
  }

 private:
  struct Chosen {
    size_t earlier;
    size_t gateway;
    std::string thread;
  };

  std::vector<Way> extended(const std::vector<Way>& ways, size_t index) {
    const LogEntry& entry = log_[index];
    std::vector<std::tuple<int, size_t, size_t>> options;
    for (size_t number = 0; number < ways.size(); ++number) {
      const Way& way = ways[number];
      const size_t count = entry.on.empty() ? std::min(way.gateways.size() + 1, most_guessed) : most_named;
      for (size_t gateway = 0; gateway < count; ++gateway) {
        if (entry.on.empty() || entry.on == gateway_name(gateway))
          options.emplace_back(way.oddity + oddity_of(way, gateway, entry), number, gateway);
      }
    }
    std::ranges::sort(options);
    std::vector<Way> next;
    for (const auto& [oddity, number, gateway] : options) {
      if (next.size() == ways_kept || oddity > std::get<0>(options.front()) + impossible) break;
      Way& way = next.emplace_back(ways[number]);
      way.oddity = oddity;
      way.gateways.resize(std::max(way.gateways.size(), gateway + 1));
      choices_.push_back({way.last_choice, gateway,
                          std::string{entry.said == CallFailed ? way.gateways[gateway].latest_use() : ""}});
      way.last_choice = choices_.size() - 1;
      follow(way, gateway, index);
    }
    return next;
  }

  int oddity_of(const Way& way, size_t number, const LogEntry& entry) const {
    static const Gateway newcomer;
    const bool is_new = number >= way.gateways.size();
    const Gateway& gateway = is_new ? newcomer : way.gateways[number];
    if (entry.said == Starts) return gateway.shut_down ? 0 : is_new && number < 3 ? slightly_odd : odd;
    const int unannounced = !is_new ? 0 : told_.contains(Starts) ? impossible : slightly_odd;
    if (entry.said == ShutsDown) return unannounced + (gateway.shut_down ? impossible : 0);
    const auto found = gateway.pool.find(entry.said == CallFailed ? gateway.latest_use() : entry.thread);
    const Tracked tracked = found == gateway.pool.end() ? Tracked{} : found->second;
    const auto owner = way.owners.find(entry.thread);
    // Before the log began, any gateway may have had it.
    if (owner == way.owners.end() && entry.said != CallFailed && entry.said != Prepares) return unannounced;
    const bool owns = owner != way.owners.end() && owner->second == number;
    const bool moved = is_handover(entry.said) && entry.said != Created && entry.port != 0 &&
                       tracked.has != Has::Nothing && tracked.port != 0 && entry.port != tracked.port;
    return unannounced + misfit(gateway, tracked, owns, entry) + (moved ? odd : 0);
  }

  int misfit(const Gateway& gateway, const Tracked& tracked, bool owns, const LogEntry& entry) const {
    const auto unless = [](bool fits, int oddity) { return fits ? 0 : oddity; };
    const bool has_it = tracked.has != Has::Nothing;
    switch (entry.said) {
      case Prepares:
      case Discovered:
      case Adopted: return unless(!has_it, odd) + unless(!gateway.shut_down, impossible);
      case Launched: {
        const bool skips_eviction = gateway.count(Has::Warm) > 0 &&
                                    gateway.count(Has::Warm) + gateway.count(Has::Active) >= replicas_;
        return unless(tracked.has == Has::Starting || !told_.contains(Prepares), impossible) +
               unless(!skips_eviction || gateway.last_said != Prepares, odd);
      }
      case Created:
      case Unready:
      case RolledBack: return unless(tracked.has == Has::Starting || !told_.contains(Launched), impossible);
      case Reused: return unless(tracked.has == Has::Active, impossible);
      case Reclaimed: return unless(tracked.has == Has::Warm, impossible);
      case Released: return unless(tracked.callers > 0, has_it ? odd : impossible);
      case Stopped: return unless(has_it, impossible) + unless(owns, slightly_odd);
      case Evicted: return unless(has_it, impossible) + unless(gateway.count(Has::Starting) > 0, odd);
      case Refused: return unless(has_it, impossible) + unless(!owns, slightly_odd);
      case LostLease:
        return unless(has_it, impossible) + unless(!owns, slightly_odd) +
               unless(renews(gateway, tracked, entry), slightly_odd);
      case Reestablished:
        return unless(has_it, impossible) + unless(renews(gateway, tracked, entry), slightly_odd);
      case CallFailed: return unless(tracked.callers > 0, impossible) + unless(tracked.gone, slightly_odd);
      default: return unless(has_it, odd);
    }
  }

  /// A gateway looks at a lease when its timer fires, and when a caller releases.
  bool renews(const Gateway& gateway, const Tracked& tracked, const LogEntry& entry) const {
    if (!entry.at || !gateway.started || tracked.callers > 0) return true;
    return (*entry.at - *gateway.started + 1s) % renewal_ <= 3s;
  }

  void follow(Way& way, size_t number, size_t index) const {
    const LogEntry& entry = log_[index];
    Gateway& gateway = way.gateways[number];
    if (entry.said == Starts) gateway = {.started = entry.at};
    gateway.shut_down = gateway.shut_down || entry.said == ShutsDown;
    gateway.last_said = entry.said;
    if (entry.thread.empty()) return;
    Tracked& tracked = gateway.pool[entry.thread];
    way.owners.emplace(entry.thread, number);
    if (is_handover(entry.said) || entry.said == Adopted || entry.said == Reestablished)
      way.owners[entry.thread] = number;
    if (entry.said == Prepares || entry.said == Launched) tracked.has = Has::Starting;
    if (is_handover(entry.said)) {
      tracked = {Has::Active, entry.said == Reused ? tracked.callers + 1 : 1,
                 entry.port != 0 ? entry.port : tracked.port, index};
    }
    if (entry.said == Released) tracked.callers = std::max(tracked.callers - 1, 0);
    if (entry.said == Adopted ||
        (entry.said == Released && (tracked.has == Has::Active || tracked.since == 0)))
      tracked.has = Has::Warm;
    if (entry.said == Stopped) {
      for (Gateway& any : way.gateways) {
        if (any.pool.contains(entry.thread)) any.pool[entry.thread].gone = true;
      }
    }
    // The lines that follow a warm sandbox's stop still need its entry.
    const bool dropped = entry.said == Evicted || entry.said == LostLease || entry.said == Unhealthy ||
                         entry.said == RolledBack || (entry.said == Reaps && tracked.has == Has::Warm) ||
                         (entry.said == Stopped && tracked.has == Has::Active && tracked.callers == 0);
    if (dropped) tracked.has = Has::Nothing;
    if (tracked.has == Has::Nothing && tracked.callers == 0) gateway.pool.erase(entry.thread);
  }

  static constexpr size_t most_named = 64;

  std::vector<LogEntry>& log_;
  int64_t replicas_;
  Duration renewal_;
  EnumSet<Said> told_;
  std::vector<Chosen> choices_;
};

}  // namespace

void guess_gateways(std::vector<LogEntry>& log, const Config& config) {
  Casting{log, config}.run();
}

}  // namespace sandglass
