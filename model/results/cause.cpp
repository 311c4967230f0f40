#include "model/results/cause.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "model/oracle/decisions/titles.hpp"

namespace sandglass {
namespace {

constexpr auto status_names =
    std::to_array<std::string_view>({"new", "undecided", "unchanged", "known", "fixed"});

auto rank_of(const Finding& finding) {
  const Diagnosis& diagnosis = finding.diagnosis;
  const CauseNeeds& needs = diagnosis.needs;
  return std::tuple{std::ranges::find(status_names, status_of(finding)),
                    std::ranges::find(severities(), severity_of(finding.site)),
                    std::ranges::find(severities(), harm_of(finding.site)),
                    !needs.assumptions.empty(),
                    needs.effects.size(),
                    finding.faults.size(),
                    needs.gateways,
                    needs.settings.size(),
                    -finding.count,
                    std::string_view{finding.id}};
}

}  // namespace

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
    if (is_first) causes.push_back({finding->cause, status_of(*finding), severity_of(finding->site), 0, {}});
    causes[place->second].routes.push_back(finding);
    causes[place->second].count += finding->count;
  }
  // What a change has fixed is its news, and so comes before what it leaves alone.
  std::ranges::stable_sort(causes, {}, [](const Cause& cause) {
    return std::pair{cause.status != "new", cause.status != "fixed"};
  });
  return causes;
}

}  // namespace sandglass
