#include <array>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/options.hpp"
#include "model/basics/names.hpp"
#include "model/catalog/native_provider.hpp"
#include "model/invariant.hpp"
#include "reports/text.hpp"
#include "scenarios/format/baseline.hpp"
#include "scenarios/format/library.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/schema.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// The providers that a fault or invariant applies to, with the backend where that matters.
template <class Row>
std::string applies_to(const Row& row) {
  std::vector<std::string> names;
  for (const ProviderInfo& provider : providers()) {
    Names possible;
    Names applying;
    for (const BackendInfo& backend : backends()) {
      if (!provider.backends.contains(backend.backend)) continue;
      possible.push_back(backend.name);
      if (applies(row, provider, backend.backend)) applying.push_back(backend.name);
    }
    if (applying.empty()) continue;
    names.push_back(std::string{provider.name} + (applying == possible ? "" : "/" + join(applying, "/")));
  }
  return names.size() == providers().size() && join(names, "").find('/') == std::string::npos
             ? "all"
             : join(names, " ");
}

template <class Rows>
Table names_and_summaries(const Rows& rows) {
  Table table{{"name", "summary"}};
  for (const auto& row : rows) table.push_back({std::string{row.name}, std::string{row.summary}});
  return table;
}

Table switch_table(std::span<const Switch> NativeProvider::*kind) {
  std::vector<Switch> switches;
  for (const ProviderInfo& provider : providers()) {
    if (provider.native != nullptr) std::ranges::copy(provider.native->*kind, std::back_inserter(switches));
  }
  return names_and_summaries(switches);
}

Table provider_table() {
  Table table{{"name", "runs", "summary"}};
  for (const ProviderInfo& provider : providers()) {
    table.push_back({std::string{provider.name},
                     provider.native != nullptr     ? "native or --checkout"
                     : provider.has(Trait::Adapter) ? "--adapter"
                                                    : "--checkout",
                     std::string{provider.summary}});
  }
  return table;
}

Table scenario_table() {
  Table table{{"name", "provider", "shows_at", "holds_at", "stand_in", "report", "summary"}};
  for (const EmbeddedFile& file : library_files()) {
    const Scenario scenario = parse_scenario(file.text, std::string{file.name});
    const History history = scenario.history.value_or(History{});
    table.push_back({std::string{file.name}, std::string{scenario.provider->name}, history.shows_at,
                     history.holds_at, join(history.stand_in, ","),
                     history.report.substr(history.report.rfind('/') + 1), scenario.title});
  }
  return table;
}

Table invariant_table() {
  Table table{{"name", "summary", "providers"}};
  for (const Invariant& invariant : invariants()) {
    table.push_back({std::string{invariant.name}, std::string{invariant.holds_when}, applies_to(invariant)});
  }
  return table;
}

Table fault_table() {
  Table table{{"name", "profile", "summary", "providers"}};
  for (const ActionInfo& fault : faults()) {
    table.push_back({std::string{fault.name},
                     std::string{profiles()[static_cast<size_t>(fault.profile)].name},
                     std::string{fault.summary}, applies_to(fault)});
  }
  return table;
}

/// Each counterexample is too long for a table.
Table known_table(const Options& options) {
  if (options.baseline.empty()) throw InputError("`list known` needs --baseline FILE");
  Table table{{"id", "cause", "invariant", "status", "reason"}};
  if (options.json) table.front().emplace_back("scenario");
  for (const Baseline::Entry& entry : read_baseline(options.baseline).entries) {
    table.push_back(
        {entry.id, entry.cause, entry.site.invariant, entry.fixed ? "fixed" : "known", entry.reason});
    if (options.json) table.back().push_back(entry.scenario ? format_scenario(*entry.scenario) : "");
  }
  return table;
}

struct Listing {
  std::string_view name;
  Table (*make)();  ///< null for the one that reads a file
};

constexpr auto listings = std::to_array<Listing>({
    {"providers", provider_table},
    {"scenarios", scenario_table},
    {"invariants", invariant_table},
    {"faults", fault_table},
    {"events", [] { return names_and_summaries(trigger_events()); }},
    {"profiles", [] { return names_and_summaries(profiles()); }},
    {"strategies", [] { return names_and_summaries(strategies()); }},
    {"fixes", [] { return switch_table(&NativeProvider::fixes); }},
    {"guards", [] { return switch_table(&NativeProvider::guards); }},
    {"callers", [] { return names_and_summaries(caller_policies()); }},
    {"known", nullptr},
});

}  // namespace

ExitCode schema_command(const Options& /*options*/) {
  std::cout << scenario_schema().dump(2) << '\n';
  return ExitCode::Holds;
}

ExitCode list_command(const Options& options) {
  const Listing& listing = find_named(listings, "list", options.arguments.front());
  const Table table = listing.make == nullptr ? known_table(options) : listing.make();
  if (!options.json) {
    std::cout << format_table(table);
    return ExitCode::Holds;
  }
  Json rows = Json::array();
  for (size_t row = 1; row < table.size(); ++row) {
    Json& object = rows.emplace_back();
    for (size_t column = 0; column < table[row].size(); ++column)
      object[table[0][column]] = table[row][column];
  }
  std::cout << Json{{"format", file_format}, {listing.name, rows}}.dump(2) << '\n';
  return ExitCode::Holds;
}

}  // namespace sandglass
