#include "logs/assign_gateways.hpp"

#include <algorithm>
#include <set>

#include "logs/gateway_guess.hpp"
#include "model/basics/hash.hpp"
#include "scenarios/format/step_json.hpp"

// A line can come only from a gateway whose pool fits it, but that may show many lines later. So this is
// a beam search: it keeps the cheapest assignments of the lines so far, where a line that does not fit costs
// more.
namespace sandglass {
namespace {

constexpr size_t most_unannounced_gateways = 6;
constexpr size_t lines_in_all_beams = 150'000;

/// One assignment of the lines so far to gateways.
struct Assignment {
  int cost = 0;
  std::vector<GatewayGuess> gateways;
  size_t last_choice = SIZE_MAX;

  uint64_t hash() const {
    uint64_t hash = 0;
    for (const GatewayGuess& gateway : gateways) hash = mix(hash, gateway.hash());
    return hash;
  }
};

class GatewayAssigner {
 public:
  GatewayAssigner(std::span<const LogEntry> log, const Scenario& scenario)
      : facts_(log, scenario),
        is_meant_for_one_(scenario.provider->logs != nullptr && !facts_.settings.redis),
        width_(std::clamp<size_t>(lines_in_all_beams / log.size(), 16, 200)) {}

  /// The number of each entry's gateway.
  std::vector<size_t> run() {
    std::vector<Assignment> assignments(1);
    for (size_t index = 0; index < facts_.log.size(); ++index) assignments = extended(assignments, index);
    std::vector<size_t> gateways(facts_.log.size());
    size_t next = assignments.front().last_choice;
    for (size_t index = gateways.size(); index-- > 0; next = choices_[next].earlier)
      gateways[index] = choices_[next].gateway;
    return gateways;
  }

 private:
  struct Chosen {
    size_t earlier;
    size_t gateway;
  };

  /// A start is that of a gateway which has ended, or else of a new one. A store in memory is meant for one
  /// gateway, so there a restart is likelier.
  std::vector<std::pair<int, size_t>> starters(const Assignment& assignment) const {
    const std::vector<GatewayGuess>& gateways = assignment.gateways;
    const auto ended = std::ranges::find_if(gateways, &GatewayGuess::has_ended);
    const size_t next = static_cast<size_t>(ended - gateways.begin()) % most_gateways;
    if (is_meant_for_one_ && next == 1 && gateways.size() == 1) return {{0, 0}, {1, next}};
    return {{0, next}};
  }

  std::vector<std::pair<int, size_t>> options_of(const Assignment& assignment, size_t index) const {
    const LogEntry& entry = facts_.log[index];
    for (size_t gateway = 0; gateway < most_gateways && !entry.on.empty(); ++gateway) {
      if (entry.on == gateway_name(gateway)) return {{0, gateway}};
    }
    if (entry.event == LogEvent::Starts) return starters(assignment);
    std::vector<std::pair<int, size_t>> options;
    const size_t known = assignment.gateways.size();
    for (size_t gateway = 0; gateway < known; ++gateway)
      options.emplace_back(assignment.gateways[gateway].cost_of(facts_, index), gateway);
    if (known < most_unannounced_gateways) {
      const int unannounced = facts_.told.contains(LogEvent::Starts) ? 3 * GatewayGuess::impossible : 2;
      options.emplace_back(unannounced + GatewayGuess{{}}.cost_of(facts_, index), known);
    }
    return options;
  }

  std::vector<Assignment> extended(std::vector<Assignment>& assignments, size_t index) {
    const LogEntry& entry = facts_.log[index];
    std::vector<std::tuple<int, size_t, size_t>> options;
    for (size_t number = 0; number < assignments.size(); ++number) {
      Assignment& assignment = assignments[number];
      for (GatewayGuess& gateway : assignment.gateways) assignment.cost += gateway.pass_time(*entry.at);
      for (const auto& [cost, gateway] : options_of(assignment, index))
        options.emplace_back(assignment.cost + cost, number, gateway);
    }
    std::ranges::sort(options);
    std::vector<Assignment> next;
    std::set<uint64_t> states;
    for (const auto& [cost, number, writer] : options) {
      if (next.size() == width_ || cost > std::get<0>(options.front()) + 2 * GatewayGuess::impossible) break;
      Assignment assignment = assignments[number];
      std::vector<GatewayGuess>& gateways = assignment.gateways;
      gateways.resize(std::max(gateways.size(), writer + 1), GatewayGuess{{}});
      if (entry.event == LogEvent::Starts) gateways[writer] = GatewayGuess{entry.at};
      for (size_t gateway = 0; gateway < gateways.size(); ++gateway)
        gateway == writer ? gateways[gateway].follow(facts_, index)
                          : gateways[gateway].overhear(facts_, index);
      if (!states.insert(assignment.hash()).second) continue;
      assignment.cost = cost;
      choices_.push_back({std::exchange(assignment.last_choice, choices_.size()), writer});
      next.push_back(std::move(assignment));
    }
    return next;
  }

  const LogFacts facts_;
  const bool is_meant_for_one_;
  size_t width_;
  std::vector<Chosen> choices_;
};

}  // namespace

void assign_gateways(std::vector<LogEntry>& log, const Scenario& scenario) {
  if (std::ranges::none_of(log, &std::string::empty, &LogEntry::on)) return;
  const std::vector<size_t> gateways = GatewayAssigner{log, scenario}.run();
  for (size_t index = 0; index < log.size(); ++index) {
    if (log[index].on.empty()) log[index].on = gateway_name(gateways[index]);
  }
}

}  // namespace sandglass
