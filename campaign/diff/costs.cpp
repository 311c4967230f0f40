#include "campaign/diff/costs.hpp"

#include <fmt/core.h>

#include <cmath>

namespace sandglass {
namespace {

/// A paired t-test: the mean is over three standard errors above zero.
bool is_clear_rise(const std::vector<double>& differences) {
  const auto count = static_cast<double>(differences.size());
  if (count < 2) return false;
  double sum = 0;
  double squares = 0;
  for (const double each : differences) {
    sum += each;
    squares += each * each;
  }
  const double variance = std::max(squares - sum * sum / count, 0.0) / (count - 1);
  return sum / count > 3 * std::sqrt(variance / count);
}

double share(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

std::vector<std::string> cost_rises(const SearchResult& base, const SearchResult& head, CostLimits limits) {
  Measures before;
  Measures after;
  std::vector<double> more_failed;
  std::vector<double> longer_acquires;
  for (const auto& [run, now] : head.costs) {
    const auto paired = base.costs.find(run);
    if (paired == base.costs.end()) continue;
    const Measures& then = paired->second;
    before += then;
    after += now;
    more_failed.push_back(share(now.failed, now.callers) - share(then.failed, then.callers));
    if (now.acquires > 0 && then.acquires > 0)
      longer_acquires.push_back(share(now.acquire_ms, now.acquires) - share(then.acquire_ms, then.acquires));
  }
  std::vector<std::string> rises;
  const double failed_then = 100 * share(before.failed, before.callers);
  const double failed_now = 100 * share(after.failed, after.callers);
  if (failed_now - failed_then > limits.failed_rise && is_clear_rise(more_failed)) {
    rises.push_back(
        fmt::format("failed callers rose from {:.1f}% to {:.1f}%, by more than --max-failed-rise {}",
                    failed_then, failed_now, limits.failed_rise));
  }
  const double took_then = share(before.acquire_ms, before.acquires) / 1000;
  const double took_now = share(after.acquire_ms, after.acquires) / 1000;
  if (took_now > took_then * (1 + limits.acquire_rise / 100) && is_clear_rise(longer_acquires)) {
    rises.push_back(
        fmt::format("the mean acquire rose from {:.2f} s to {:.2f} s, by more than --max-acquire-rise {}",
                    took_then, took_now, limits.acquire_rise));
  }
  return rises;
}

}  // namespace sandglass
