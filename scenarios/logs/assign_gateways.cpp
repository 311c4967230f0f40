#include "scenarios/logs/assign_gateways.hpp"

#include <algorithm>
#include <map>

#include "model/scenario/scenario.hpp"

// A line can come only from a gateway whose pool fits it, but that may show many lines later. So this is
// a beam search: it keeps the cheapest assignments of the lines so far, where a line that does not fit costs
// more.
namespace sandglass {
namespace {

using enum LogEvent;

constexpr size_t beam_width = 48;
constexpr size_t most_unnamed_gateways = 6;
constexpr int small_cost = 1;
constexpr int large_cost = 3;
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
  LogEvent last_event = Starts;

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

/// One assignment of the lines so far to gateways.
struct Assignment {
  int cost = 0;
  std::vector<Gateway> gateways;
  std::map<std::string_view, size_t> owners;  ///< of leases
  size_t last_choice = SIZE_MAX;
};

class GatewayAssigner {
 public:
  GatewayAssigner(std::vector<LogEntry>& log, Duration renewal_interval, const Config& config)
      : log_(log),
        replicas_(static_cast<int64_t>(number_or(config, "replicas", 1e9))),
        renewal_(renewal_interval) {
    for (const LogEntry& entry : log) told_.insert(entry.event);
  }

  void run() {
    std::vector<Assignment> assignments(1);
    for (size_t index = 0; index < log_.size(); ++index) assignments = extended(assignments, index);
    size_t next = assignments.front().last_choice;
    for (size_t index = log_.size(); index-- > 0; next = choices_[next].earlier) {
      LogEntry& entry = log_[index];
      if (entry.on.empty()) entry.on = gateway_name(choices_[next].gateway);
      if (entry.event == CallFailed) entry.thread = choices_[next].thread;
    }
  }

 private:
  struct Chosen {
    size_t earlier;
    size_t gateway;
    std::string thread;
  };

  std::vector<Assignment> extended(const std::vector<Assignment>& assignments, size_t index) {
    const LogEntry& entry = log_[index];
    std::vector<std::tuple<int, size_t, size_t>> options;
    for (size_t number = 0; number < assignments.size(); ++number) {
      const Assignment& assignment = assignments[number];
      const size_t count =
          entry.on.empty() ? std::min(assignment.gateways.size() + 1, most_unnamed_gateways) : most_named;
      for (size_t gateway = 0; gateway < count; ++gateway) {
        if (entry.on.empty() || entry.on == gateway_name(gateway))
          options.emplace_back(assignment.cost + cost_of(assignment, gateway, entry), number, gateway);
      }
    }
    std::ranges::sort(options);
    std::vector<Assignment> next;
    for (const auto& [cost, number, gateway] : options) {
      if (next.size() == beam_width || cost > std::get<0>(options.front()) + impossible) break;
      Assignment& assignment = next.emplace_back(assignments[number]);
      assignment.cost = cost;
      assignment.gateways.resize(std::max(assignment.gateways.size(), gateway + 1));
      choices_.push_back(
          {assignment.last_choice, gateway,
           std::string{entry.event == CallFailed ? assignment.gateways[gateway].latest_use() : ""}});
      assignment.last_choice = choices_.size() - 1;
      follow(assignment, gateway, index);
    }
    return next;
  }

  int cost_of(const Assignment& assignment, size_t number, const LogEntry& entry) const {
    static const Gateway newcomer;
    const bool is_new = number >= assignment.gateways.size();
    const Gateway& gateway = is_new ? newcomer : assignment.gateways[number];
    if (entry.event == Starts) return gateway.shut_down ? 0 : is_new && number < 3 ? small_cost : large_cost;
    const int unannounced = !is_new ? 0 : told_.contains(Starts) ? impossible : small_cost;
    if (entry.event == ShutsDown) return unannounced + (gateway.shut_down ? impossible : 0);
    const auto found = gateway.pool.find(entry.event == CallFailed ? gateway.latest_use() : entry.thread);
    const Tracked tracked = found == gateway.pool.end() ? Tracked{} : found->second;
    const auto owner = assignment.owners.find(entry.thread);
    // Before the log began, any gateway may have had it.
    if (owner == assignment.owners.end() && entry.event != CallFailed && entry.event != Prepares)
      return unannounced;
    const bool owns = owner != assignment.owners.end() && owner->second == number;
    const bool moved = is_handover(entry.event) && entry.event != Created && entry.port != 0 &&
                       tracked.has != Has::Nothing && tracked.port != 0 && entry.port != tracked.port;
    return unannounced + misfit(gateway, tracked, owns, entry) + (moved ? large_cost : 0);
  }

  int misfit(const Gateway& gateway, const Tracked& tracked, bool owns, const LogEntry& entry) const {
    const auto unless = [](bool fits, int cost) { return fits ? 0 : cost; };
    const bool has_it = tracked.has != Has::Nothing;
    switch (entry.event) {
      case Prepares:
      case Discovered:
      case Adopted: return unless(!has_it, large_cost) + unless(!gateway.shut_down, impossible);
      case Launched: {
        const bool skips_eviction = gateway.count(Has::Warm) > 0 &&
                                    gateway.count(Has::Warm) + gateway.count(Has::Active) >= replicas_;
        return unless(tracked.has == Has::Starting || !told_.contains(Prepares), impossible) +
               unless(!skips_eviction || gateway.last_event != Prepares, large_cost);
      }
      case Created:
      case Unready:
      case RolledBack: return unless(tracked.has == Has::Starting || !told_.contains(Launched), impossible);
      case Reused: return unless(tracked.has == Has::Active, impossible);
      case Reclaimed: return unless(tracked.has == Has::Warm, impossible);
      case Released: return unless(tracked.callers > 0, has_it ? large_cost : impossible);
      case Stopped: return unless(has_it, impossible) + unless(owns, small_cost);
      case Evicted: return unless(has_it, impossible) + unless(gateway.count(Has::Starting) > 0, large_cost);
      case Refused: return unless(has_it, impossible) + unless(!owns, small_cost);
      case LostLease:
        return unless(has_it, impossible) + unless(!owns, small_cost) +
               unless(renews(gateway, tracked, entry), small_cost);
      case Reestablished:
        return unless(has_it, impossible) + unless(renews(gateway, tracked, entry), small_cost);
      case CallFailed: return unless(tracked.callers > 0, impossible) + unless(tracked.gone, small_cost);
      default: return unless(has_it, large_cost);
    }
  }

  /// A gateway looks at a lease when its timer fires, and when a caller releases.
  bool renews(const Gateway& gateway, const Tracked& tracked, const LogEntry& entry) const {
    if (!entry.at || !gateway.started || tracked.callers > 0) return true;
    return (*entry.at - *gateway.started + 1s) % renewal_ <= 3s;
  }

  void follow(Assignment& assignment, size_t number, size_t index) const {
    const LogEntry& entry = log_[index];
    Gateway& gateway = assignment.gateways[number];
    if (entry.event == Starts) gateway = {.started = entry.at};
    gateway.shut_down = gateway.shut_down || entry.event == ShutsDown;
    gateway.last_event = entry.event;
    if (entry.thread.empty()) return;
    Tracked& tracked = gateway.pool[entry.thread];
    assignment.owners.emplace(entry.thread, number);
    if (is_handover(entry.event) || entry.event == Adopted || entry.event == Reestablished)
      assignment.owners[entry.thread] = number;
    if (entry.event == Prepares || entry.event == Launched) tracked.has = Has::Starting;
    if (is_handover(entry.event)) {
      tracked = {Has::Active, entry.event == Reused ? tracked.callers + 1 : 1,
                 entry.port != 0 ? entry.port : tracked.port, index};
    }
    if (entry.event == Released) tracked.callers = std::max(tracked.callers - 1, 0);
    if (entry.event == Adopted ||
        (entry.event == Released && (tracked.has == Has::Active || tracked.since == 0)))
      tracked.has = Has::Warm;
    if (entry.event == Stopped) {
      for (Gateway& any : assignment.gateways) {
        if (any.pool.contains(entry.thread)) any.pool[entry.thread].gone = true;
      }
    }
    // The lines that follow a warm sandbox's stop still need its entry.
    const bool dropped = entry.event == Evicted || entry.event == LostLease || entry.event == Unhealthy ||
                         entry.event == RolledBack || (entry.event == Reaps && tracked.has == Has::Warm) ||
                         (entry.event == Stopped && tracked.has == Has::Active && tracked.callers == 0);
    if (dropped) tracked.has = Has::Nothing;
    if (tracked.has == Has::Nothing && tracked.callers == 0) gateway.pool.erase(entry.thread);
  }

  static constexpr size_t most_named = 64;

  std::vector<LogEntry>& log_;
  int64_t replicas_;
  Duration renewal_;
  EnumSet<LogEvent> told_;
  std::vector<Chosen> choices_;
};

}  // namespace

void assign_gateways(std::vector<LogEntry>& log, Duration renewal_interval, const Config& config) {
  GatewayAssigner{log, renewal_interval, config}.run();
}

}  // namespace sandglass
