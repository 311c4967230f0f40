#include "reports/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/catalog/application.hpp"

namespace sandglass {
namespace {

struct Cost {
  std::string_view name;
  double value;
  std::string text;
  std::optional<int64_t> events{};  ///< how many were counted, if it is a count
};

Cost ratio(std::string_view name, int64_t part, int64_t whole, double scale, std::string_view unit) {
  if (whole == 0) return {name, 0, "-"};
  const double value = scale * static_cast<double>(part) / static_cast<double>(whole);
  return {name, value, fmt::format("{:.2f}{}", value, unit)};
}

Cost counted(std::string_view name, int64_t value) {
  return {name, static_cast<double>(value), std::to_string(value), value};
}

/// For all but the first, lower is better.
std::vector<Cost> costs_of(const Measures& cost) {
  const auto seconds = [](std::string_view name, int64_t milliseconds) {
    Cost sum = counted(name, milliseconds / 1000);
    sum.events.reset();
    return sum;
  };
  Cost failed = ratio("failed", cost.failed, cost.callers, 100, "%");
  failed.text = fmt::format("{} ({})", cost.failed, failed.text);
  failed.events = cost.failed;
  return {counted("callers", cost.callers),
          failed,
          counted("retries", cost.retries),
          counted("cold starts", cost.cold_starts),
          ratio("mean acquire", cost.acquire_ms, cost.acquires, 1e-3, " s"),
          seconds("idle sandbox-seconds", cost.idle_ms),
          seconds("leaked sandbox-seconds", cost.leaked_ms)};
}

/// Two counts of chance events differ by about the root of their sum.
bool is_noise(int64_t before, int64_t after) {
  return static_cast<double>(std::abs(after - before)) <= 2 * std::sqrt(static_cast<double>(before + after));
}

std::string change_between(const Cost& earlier, const Cost& later) {
  const double before = earlier.value;
  const double after = later.value;
  if (before == after) return "same";
  if (earlier.events && later.events && is_noise(*earlier.events, *later.events)) return "about the same";
  const std::string_view verdict = after < before ? "better" : "worse";
  if (before == 0) return std::string{verdict};
  const double percent = 100 * (after - before) / before;
  return std::abs(percent) < 5 ? "about the same" : fmt::format("{:+.0f}%, {}", percent, verdict);
}

}  // namespace

bool compares_costs(const Result& result) {
  return (result.base_stats && !result.needed_no_search) || result.stats.measures.size() > 1;
}

Table cost_table(const Result& result) {
  Table table{{""}};
  for (const Cost& cost : costs_of({})) table.push_back({std::string{cost.name}});
  const auto add_column = [&](std::string_view name, const Measures& measures) {
    table.front().emplace_back(name);
    std::vector<Cost> costs = costs_of(measures);
    for (size_t row = 0; row < costs.size(); ++row) table[row + 1].push_back(costs[row].text);
    return costs;
  };
  if (result.base_stats) {
    const std::vector<Cost> before = add_column("base", result.base_stats->total());
    const std::vector<Cost> after = add_column("head", result.stats.total());
    table.front().emplace_back("change");
    for (size_t row = 0; row < before.size(); ++row)
      table[row + 1].push_back(row == 0 ? "" : change_between(before[row], after[row]));
    return table;
  }
  for (const CallerPolicyInfo& policy : caller_policies()) {
    const auto cost = result.stats.measures.find(std::string{policy.name});
    if (cost != result.stats.measures.end()) add_column(policy.name, cost->second);
  }
  if (table.front().size() == 1) add_column("all runs", result.stats.total());
  return table;
}

Table error_table(const Result& result, size_t most_rows) {
  struct Seen {
    int64_t before = 0;
    int64_t after = 0;
  };
  std::map<std::string, Seen> counts;
  for (const auto& [error, count] : result.stats.errors) counts[error].after = count;
  if (result.base_stats) {
    for (const auto& [error, count] : result.base_stats->errors) counts[error].before = count;
  }
  std::vector<std::pair<std::string, Seen>> errors{counts.begin(), counts.end()};
  std::ranges::stable_sort(errors, std::greater{}, [](const auto& error) {
    const auto [before, after] = error.second;
    return std::pair{std::max(before, after) - std::min(before, after), after};
  });
  errors.resize(std::min(errors.size(), most_rows));
  Table table = result.base_stats ? Table{{"base", "head", "change", "callers that saw this error"}}
                                  : Table{{"callers", "saw this error"}};
  for (const auto& [error, seen] : errors) {
    if (result.base_stats) {
      table.push_back({std::to_string(seen.before), std::to_string(seen.after),
                       change_between(counted("", seen.before), counted("", seen.after)), error});
    } else {
      table.push_back({std::to_string(seen.after), error});
    }
  }
  return table;
}

}  // namespace sandglass
