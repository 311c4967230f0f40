#include "campaign/gate/costs.hpp"

#include <fmt/core.h>

#include <cmath>

namespace sandglass {
namespace {

double share(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// One cost on both sides, and by how much it rose in each run that both made.
struct PairedCost {
  double before = 0;
  double after = 0;
  double most_allowed = 0;
  std::vector<double> rises{};

  double mean_rise() const {
    double sum = 0;
    for (const double each : rises) sum += each;
    return sum / static_cast<double>(rises.size());
  }

  /// Three standard errors of that.
  double margin() const {
    const auto count = static_cast<double>(rises.size());
    const double mean = mean_rise();
    double squares = 0;
    for (const double each : rises) squares += (each - mean) * (each - mean);
    return 3 * std::sqrt(squares / (count - 1) / count);
  }

  bool is_past_limit() const { return rises.size() > 1 && after > most_allowed && mean_rise() > margin(); }
  bool is_within_limit() const { return rises.size() > 1 && after + margin() <= most_allowed; }
};

/// Failed callers in percent, the mean acquire in seconds, and leaked sandbox-seconds for each caller.
std::array<PairedCost, 3> paired_costs(const SearchResult& head, CostLimits limits) {
  const auto failed_in = [](const Measures& run) { return 100 * share(run.failed, run.callers); };
  const auto acquire_in = [](const Measures& run) { return share(run.acquire_ms, run.acquires) / 1000; };
  const auto leak_in = [](const Measures& run) { return share(run.leaked_ms, run.callers) / 1000; };
  // Where the base leaks nothing, no rise is a share of that.
  constexpr double negligible_leak = 1;
  Measures before;
  Measures after;
  PairedCost failed;
  PairedCost acquire;
  PairedCost leak;
  for (const auto& [run, now] : head.costs) {
    const auto paired = head.paired.costs_there.find(run);
    if (paired == head.paired.costs_there.end()) continue;
    const Measures& then = paired->second;
    before += then;
    after += now;
    failed.rises.push_back(failed_in(now) - failed_in(then));
    leak.rises.push_back(leak_in(now) - leak_in(then));
    if (now.acquires > 0 && then.acquires > 0) acquire.rises.push_back(acquire_in(now) - acquire_in(then));
  }
  return {{{failed_in(before), failed_in(after), failed_in(before) + limits.failed_rise, failed.rises},
           {acquire_in(before), acquire_in(after), acquire_in(before) * (1 + limits.acquire_rise / 100),
            acquire.rises},
           {leak_in(before), leak_in(after),
            (leak_in(before) + negligible_leak) * (1 + limits.leak_rise / 100), leak.rises}}};
}

}  // namespace

bool are_costs_clear(const SearchResult& paired, CostLimits limits) {
  const auto costs = paired_costs(paired, limits);
  return std::ranges::any_of(costs, &PairedCost::is_past_limit) ||
         std::ranges::all_of(costs, &PairedCost::is_within_limit);
}

std::vector<std::string> cost_rises(const SearchResult& paired, CostLimits limits) {
  const auto [failed, acquire, leak] = paired_costs(paired, limits);
  std::vector<std::string> rises;
  if (failed.is_past_limit()) {
    rises.push_back(
        fmt::format("failed callers rose from {:.1f}% to {:.1f}%, by more than --max-failed-rise {}",
                    failed.before, failed.after, limits.failed_rise));
  }
  if (acquire.is_past_limit()) {
    rises.push_back(
        fmt::format("the mean acquire rose from {:.2f} s to {:.2f} s, by more than --max-acquire-rise {}",
                    acquire.before, acquire.after, limits.acquire_rise));
  }
  if (leak.is_past_limit()) {
    rises.push_back(fmt::format(
        "leaked sandbox time rose from {:.0f} s to {:.0f} s a caller, by more than --max-leak-rise {}",
        leak.before, leak.after, limits.leak_rise));
  }
  return rises;
}

}  // namespace sandglass
