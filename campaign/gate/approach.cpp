#include "campaign/gate/approach.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

bool has_entered(const Statement& each, const Changes& changes, const std::set<int>& features) {
  return std::ranges::any_of(features, [&](int feature) {
    const Statement& other = changes.statements[statement_of(feature)];
    return std::tie(other.is_base, other.file, other.function) ==
           std::tie(each.is_base, each.file, each.function);
  });
}

}  // namespace

std::set<size_t> frontier_of(const Changes& changes, const std::set<size_t>& reached) {
  constexpr int statements_back = 2;
  using Line = std::tuple<bool, std::string_view, std::string_view, int>;
  const auto place_of = [](const Statement& each, int line) -> Line {
    return {each.is_base, each.file, each.function, line};
  };
  std::map<Line, size_t> ran;
  for (const size_t number : reached) {
    const Statement& each = changes.statements[number];
    ran.emplace(place_of(each, each.line), number);
  }
  std::set<size_t> frontier;
  for (const size_t number : changes.changed()) {
    const Statement& each = changes.statements[number];
    if (each.kind != Statement::Kind::Changed || reached.contains(number)) continue;
    const auto first = ran.lower_bound(place_of(each, 0));
    auto before = ran.lower_bound(place_of(each, each.line));
    for (int count = 0; count < statements_back && before != first; ++count)
      frontier.insert((--before)->second);
  }
  return frontier;
}

std::vector<int64_t> thresholds_of(const Changes& changes, const PairedRuns& paired,
                                   const std::set<size_t>& reached) {
  std::set<size_t> near = frontier_of(changes, reached);
  near.merge(changes.changed());
  std::vector<int64_t> numbers;
  const auto add = [&](int64_t number) {
    // The usual scenarios have so many callers.
    constexpr int64_t always_passed = 3;
    const auto is_like = [&](int64_t other) { return number <= other && 20 * number >= 19 * other; };
    if (number > always_passed && std::ranges::none_of(numbers, is_like)) numbers.push_back(number);
  };
  for (const auto& [comparison, margin] : paired.margins) {
    if (margin.is_a_limit_not_passed() && near.contains(statement_of(comparison))) add(margin.widest);
  }
  // The largest are the least likely to have been passed by chance.
  std::map<int64_t, std::set<bool>, std::greater<>> sides;
  for (const size_t number : reached) {
    const Statement& each = changes.statements[number];
    for (const int64_t written : each.numbers) sides[written].insert(each.is_base);
  }
  for (const auto& [written, on] : sides) {
    if (on.size() == 1) add(written);
  }
  return numbers;
}

std::vector<std::string> notes_on_limits(const Changes& changes, const PairedRuns& paired) {
  std::vector<std::string> notes;
  for (const auto& [comparison, margin] : paired.margins) {
    const Statement& each = changes.statements[statement_of(comparison)];
    if (each.is_base || each.kind != Statement::Kind::Changed || !margin.is_a_limit_not_passed()) continue;
    std::string note =
        fmt::format("a comparison at {}:{} was {} in every run, so what lies past its limit was not searched",
                    each.file, each.line, margin.was_true);
    if (!contains(notes, note)) notes.push_back(std::move(note));
  }
  return notes;
}

std::string doubt_over_lost_checks(const Changes& changes, const std::set<int>& features,
                                   const SandboxCode& code) {
  std::vector<const Statement*> unfired;
  size_t gained = 0;
  for (size_t number = 0; number < changes.statements.size(); ++number) {
    const Statement& each = changes.statements[number];
    if (each.checks.empty() || !code.has(each.file)) continue;
    gained += each.is_base ? 0 : each.checks.size();
    if (!each.is_base || code.accepts_unchecked(each.file, each.function)) continue;
    for (const int place : each.checks) {
      const int feature = feature_of(number) + 2 * place;
      const bool is_unfired = place == 0 ? !features.contains(feature) && has_entered(each, changes, features)
                                         : features.contains(feature) != features.contains(feature + 1);
      if (is_unfired && statement_of(feature) == number) unfired.push_back(&each);
    }
  }
  // Each new one may be an old one in other words.
  if (unfired.size() <= gained) return {};
  const Statement& first = *unfired.front();
  return fmt::format(
      "the change removes a check that no run made fire, so what it guards against was not searched: `{}` in "
      "{}, at line {} of the base's {}. "
      "If the search can make it fire, widen the search. If the check is not needed, add \"{}\" to the "
      "setting `unchecked`",
      first.code, first.function, first.line, first.file, first.function);
}

}  // namespace sandglass
