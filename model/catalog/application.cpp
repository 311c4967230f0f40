#include "model/catalog/application.hpp"

#include <algorithm>
#include <vector>

#include "model/basics/names.hpp"

namespace sandglass {

bool Needs::met_by(const ProviderInfo& candidate, Backend on) const {
  const bool is_supplied = is_any_backend_for_adapters && candidate.has(Trait::Adapter);
  return (is_supplied || info(on).traits.includes(backend)) && candidate.traits.includes(provider) &&
         (service.empty() || contains(split_words(candidate.services), service));
}

std::span<const ProviderInfo> providers() {
  static const auto all = [] {
    std::vector<ProviderInfo> rows;
    for (const Application* application : applications()) {
      for (const ProviderInfo& provider : application->providers)
        rows.emplace_back(provider).application = application;
    }
    return rows;
  }();
  return all;
}

std::span<const CallerPolicyInfo> caller_policies() {
  static const auto all = [] {
    std::vector<CallerPolicyInfo> rows;
    for (const Application* application : applications())
      rows.insert(rows.end(), application->caller_policies.begin(), application->caller_policies.end());
    return rows;
  }();
  return all;
}

const ProviderInfo& adapter_provider() {
  return *std::ranges::find_if(providers(),
                               [](const ProviderInfo& each) { return each.has(Trait::Adapter); });
}

std::string applications_with_caller_policies() {
  Names titles;
  for (const Application* application : applications()) {
    if (!application->caller_policies.empty()) titles.push_back(application->title);
  }
  return join(titles, " and ");
}

}  // namespace sandglass
