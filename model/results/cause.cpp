#include "model/results/cause.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "model/oracle/decisions/titles.hpp"

namespace sandglass {
namespace {

constexpr auto status_names =
    std::to_array<std::string_view>({"new", "undecided", "unchanged", "known", "fixed"});

auto need_of(const Finding& finding) {
  const CauseNeeds& needs = finding.diagnosis.needs;
  return std::tuple{!needs.assumptions.empty(), needs.effects.size(), finding.faults.size(), needs.gateways,
                    needs.settings.size()};
}

auto rank_of(const Finding& finding) {
  return std::tuple{std::ranges::find(status_names, status_of(finding)),
                    std::ranges::find(severities(), severity_of(finding.site)),
                    std::ranges::find(severities(), harm_of(finding.site)),
                    need_of(finding),
                    -finding.count,
                    std::string_view{finding.id}};
}

/// Adds to each title that several causes share the detail in which they differ.
template <class Detail>
void tell_titles_apart(std::vector<Cause>& causes, Detail detail_of) {
  std::map<std::string, std::set<std::string>> details;
  for (const Cause& cause : causes) details[cause.title].insert(detail_of(cause));
  for (Cause& cause : causes) {
    if (details[cause.title].size() > 1) cause.title += detail_of(cause);
  }
}

}  // namespace

const Finding& Cause::least_needy() const {
  return **std::ranges::min_element(routes, {}, [](const Finding* route) { return need_of(*route); });
}

std::span<const std::string_view> statuses() {
  return status_names;
}

std::string status_of(const Finding& finding) {
  if (finding.known && finding.change != "fixed") return "known";
  return finding.change.empty() ? "new" : finding.change;
}

bool is_new(const Finding& finding) {
  return status_of(finding) == "new";
}

std::vector<Cause> causes_in(const std::vector<Finding>& findings) {
  std::vector<const Finding*> ranked;
  ranked.reserve(findings.size());
  for (const Finding& finding : findings) ranked.push_back(&finding);
  std::ranges::stable_sort(ranked, {}, [](const Finding* finding) { return rank_of(*finding); });

  std::vector<Cause> causes;
  std::map<std::string_view, size_t> places;
  for (const Finding* finding : ranked) {
    const auto [place, is_first] = places.try_emplace(finding->cause, causes.size());
    if (is_first)
      causes.push_back(
          {finding->cause, status_of(*finding), severity_of(finding->site), 0, {}, finding->diagnosis.title});
    causes[place->second].routes.push_back(finding);
    causes[place->second].count += finding->count;
  }
  // What a change has fixed is its news, and so comes before what it leaves alone.
  std::ranges::stable_sort(causes, {}, [](const Cause& cause) {
    return std::pair{cause.status != "new", cause.status != "fixed"};
  });
  tell_titles_apart(causes, [](const Cause& cause) {
    const std::string& function = cause.lead().diagnosis.decided_at.function;
    return function.empty() ? function : ", in " + function;
  });
  tell_titles_apart(causes, [](const Cause& cause) { return fmt::format(" [{}]", cause.id); });
  return causes;
}

}  // namespace sandglass
