#include "campaign/gate/blame.hpp"

#include <algorithm>
#include <cmath>

namespace sandglass {
namespace {

std::vector<Reach> reaches_until(Time end, const SideOfRun& ours, const SideOfRun& theirs) {
  std::vector<Reach> reaches;
  for (const SideOfRun* side : {&theirs, &ours})
    std::ranges::copy_if(side->reaches, std::back_inserter(reaches),
                         [&](const Reach& reach) { return reach.at <= end; });
  return reaches;
}

}  // namespace

void Spectrum::add(const SideOfRun& ours, const SideOfRun& theirs, std::optional<Time> failed_at) {
  std::set<int> features;
  for (const Reach& reach : reaches_until(failed_at.value_or(Time{forever}), ours, theirs))
    features.insert(reach.feature);
  for (const int feature : features)
    ++(failed_at ? by_feature_[feature].failing : by_feature_[feature].passing);
  failing_ += failed_at ? 1 : 0;
}

// Ochiai's coefficient.
double Spectrum::suspicion_of(int feature) const {
  const auto runs = by_feature_.find(feature);
  if (runs == by_feature_.end() || runs->second.failing == 0) return 0;
  const auto [failing, passing] = runs->second;
  return static_cast<double>(failing) / std::sqrt(static_cast<double>(failing_ * (failing + passing)));
}

std::optional<size_t> Spectrum::most_suspect(const std::set<size_t>& changed, const SideOfRun& ours,
                                             const SideOfRun& theirs, Time failed_at) const {
  std::vector<Reach> reaches = reaches_until(failed_at, ours, theirs);
  std::erase_if(reaches, [&](const Reach& reach) { return !changed.contains(statement_of(reach.feature)); });
  if (reaches.empty()) return std::nullopt;
  double highest = 0;
  for (const Reach& reach : reaches) highest = std::max(highest, suspicion_of(reach.feature));
  constexpr double within_noise = 0.95;
  std::erase_if(reaches,
                [&](const Reach& reach) { return suspicion_of(reach.feature) < within_noise * highest; });
  const Time parted = parting(ours, theirs).value_or(failed_at);
  const auto distance = [&](const Reach& reach) {
    return std::pair{reach.at > parted, abs(reach.at - parted)};
  };
  return statement_of(std::ranges::min_element(reaches, {}, distance)->feature);
}

}  // namespace sandglass
