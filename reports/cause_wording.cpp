#include "reports/cause_wording.hpp"

#include <fmt/core.h>

#include "model/basics/names.hpp"
#include "model/catalog/application.hpp"
#include "model/catalog/native_provider.hpp"

namespace sandglass {
namespace {

std::string fix_in_words(const std::string& name) {
  for (const ProviderInfo& provider : providers()) {
    if (provider.native == nullptr) continue;
    const auto fix = std::ranges::find(provider.native->fixes, name, &Switch::name);
    if (fix != provider.native->fixes.end()) return fmt::format("{} ({})", name, fix->summary);
  }
  return name;
}

}  // namespace

std::string needs_in_words(const CauseNeeds& needs) {
  std::vector<std::string> parts = needs.effects;
  if (parts.empty()) parts.emplace_back("no fault");
  if (needs.gateways > 1) parts.push_back(count_of(needs.gateways, "gateway"));
  for (const auto& [key, value] : needs.settings) parts.push_back(fmt::format("{}={}", key, value));
  if (!needs.assumptions.empty()) parts.emplace_back("an assumption");
  return join(parts, "; ");
}

std::string place_of(const Story::SourceLine& source) {
  if (source.file.empty()) return source.function;
  return fmt::format("{} ({}:{})", source.function, source.file.substr(source.file.rfind('/') + 1),
                     source.line);
}

std::string heading_of(const Cause& cause) {
  return fmt::format("{}, {}: {} ({})", cause.status, cause.severity, cause.title, cause.id);
}

std::vector<std::pair<std::string, std::string>> facts_of(const Cause& cause, const Finding& route) {
  const Diagnosis& diagnosis = route.diagnosis;
  const Story::SourceLine& decided = diagnosis.decided_at;
  std::vector<std::pair<std::string, std::string>> facts;
  const auto add = [&](std::string label, std::string text) {
    if (!text.empty()) facts.emplace_back(std::move(label), std::move(text));
  };
  add("decided at", decided.file.empty()
                        ? decided.function
                        : fmt::format("{}:{}, in {}", decided.file, decided.line, decided.function));
  const Finding& least = cause.least_needy();
  const std::string needs = needs_in_words(least.diagnosis.needs);
  if (needs == needs_in_words(diagnosis.needs)) {
    add("needs", needs);
  } else {
    add("needs", fmt::format("{} (by the route {})", needs, least.id));
    add("this route needs", needs_in_words(diagnosis.needs));
  }
  add("library scenario", diagnosis.library_scenario);
  add("known fix", fix_in_words(diagnosis.fix));
  add("evidence", route.evidence);
  add("accepted", route.reason);
  Names others;
  for (const Finding* other : cause.routes) {
    if (other != &route) others.emplace_back(other->id);
  }
  add("other routes", join(others, ", "));
  return facts;
}

Table causes_table(const std::vector<Cause>& causes) {
  Table table{{"status", "severity", "cause", "runs", "decided in", "what goes wrong"}};
  for (const Cause& cause : causes) {
    const Diagnosis& diagnosis = cause.lead().diagnosis;
    table.push_back({cause.status, std::string{cause.severity}, cause.id, std::to_string(cause.count),
                     diagnosis.decided_at.function.empty() ? "-" : diagnosis.decided_at.function,
                     cause.title});
  }
  return table;
}

}  // namespace sandglass
