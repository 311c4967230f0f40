#include "scenarios/format/baseline.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "model/invariant.hpp"
#include "model/results/result.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"

#include <algorithm>

namespace sandglass {
namespace {

Baseline::Entry read_entry(const Node& node, bool from_result) {
  if (!from_result) {
    node.allow_only({"id", "cause", "invariant", "kind", "path", "decision", "decided_by", "decided_in",
                     "per_million_runs", "faults", "summary", "reason", "fixed", "scenario"});
  }
  Baseline::Entry entry;
  entry.id = to_lower(node.at("id").text());
  if (const auto kind = node.find("kind")) entry.site.kind = kind->text();
  // An adapter's own invariant may have been removed, or the adapter not be at hand.
  if (const auto name = node.find("invariant"))
    entry.site.invariant = entry.site.kind == own_rule_kind
                               ? name->text()
                               : std::string{name->named(invariants(), "invariant").name};
  if (const auto path = node.find("path")) {
    for (const Node& function : path->items()) entry.site.path.push_back(function.text());
  }
  if (const auto decision = node.find("decision")) entry.site.decision = decision->text();
  if (const auto function = node.find("decided_by")) entry.site.decided_by = function->text();
  const auto diagnosis = node.find("diagnosis");
  if (const auto function = diagnosis.value_or(node).find("decided_in")) entry.decided_in = function->text();
  if (const auto cause = node.find("cause"); cause && !entry.site.decision.empty())
    entry.cause = cause->text();
  if (const auto rate = node.find("per_million_runs")) entry.per_million_runs = rate->integer(0, INT32_MAX);
  if (const auto needed = node.find("faults")) {
    for (const Node& fault : needed->items()) entry.faults.emplace(fault.named(faults(), "fault").name);
  }
  if (const auto summary = node.find("summary")) entry.summary = summary->text();
  if (const auto reason = node.find("reason")) entry.reason = reason->text();
  if (const auto fixed = node.find("fixed")) entry.fixed = fixed->boolean();
  if (const auto change = node.find("change")) entry.fixed = change->text() == "fixed";
  if (const auto scenario = node.find("scenario")) entry.scenario = read_scenario(*scenario);
  return entry;
}

std::string indented(std::string_view text, std::string_view margin) {
  std::string result;
  for (const char letter : trim(text)) {
    result += letter;
    if (letter == '\n') result += margin;
  }
  return result;
}

std::string format_entry(const Baseline::Entry& entry) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view key, const Json& value) {
    lines.push_back(
        fmt::format("      \"{}\": {}", key, value.dump(-1, ' ', false, Json::error_handler_t::replace)));
  };
  add("id", entry.id);
  if (!entry.cause.empty()) add("cause", entry.cause);
  add("reason", entry.reason);
  if (entry.fixed) add("fixed", true);
  if (!entry.site.invariant.empty()) add("invariant", entry.site.invariant);
  add("kind", entry.site.kind);
  add("faults", entry.faults);
  if (entry.per_million_runs > 0) add("per_million_runs", entry.per_million_runs);
  add("summary", entry.summary);
  add("path", entry.site.path);
  if (!entry.site.decision.empty()) add("decision", entry.site.decision);
  if (!entry.site.decided_by.empty()) add("decided_by", entry.site.decided_by);
  if (!entry.decided_in.empty()) add("decided_in", entry.decided_in);
  if (entry.scenario)
    lines.push_back("      \"scenario\": " + indented(format_scenario(*entry.scenario), "      "));
  return fmt::format("\n    {{\n{}\n    }}", join(lines, ",\n"));
}

}  // namespace

bool Baseline::Entry::concerns(const Scenario& like, const std::vector<std::string>& invariants) const {
  const bool same_code =
      !scenario || (scenario->provider == like.provider && scenario->backend == like.backend);
  return same_code && (invariants.empty() || contains(invariants, site.invariant));
}

const Baseline::Entry* Baseline::accepting(const Finding& finding) const {
  const std::string& function = finding.diagnosis.decided_in;
  const auto has_route = [&](auto is_like) {
    return std::ranges::any_of(entries, [&](const Entry& entry) {
      return !entry.fixed && entry.cause == finding.cause && is_like(entry);
    });
  };
  const bool is_same_harm =
      has_route([&](const Entry& entry) { return entry.site.invariant == finding.site.invariant; });
  const bool is_same_code = has_route([&](const Entry& entry) {
    return function.empty() || entry.decided_in.empty() || entry.decided_in == function ||
           entry.site == finding.site;
  });
  const Entry* wider = nullptr;
  for (const Entry& entry : entries) {
    if (entry.fixed || (entry.is_on_base && finding.change == "new")) continue;
    if (entry.cause.empty() && entry.id == finding.id) return &entry;
    // The routes that are still rare are not what has made the cause common.
    const bool has_grown = entry.is_outgrown && finding.count > 1;
    if (entry.cause != finding.cause || !is_same_harm || !is_same_code || has_grown ||
        demand_of(finding.faults) < demand_of(entry.faults))
      continue;
    if (entry.id == finding.id) return &entry;
    if (wider == nullptr) wider = &entry;
  }
  return wider;
}

Baseline read_baseline(const std::filesystem::path& path) {
  const Node root = Node::parse_json(read_text_file(path), path.string());
  root.check_format("baseline");
  const bool from_result = root.find("verdict").has_value();
  if (!from_result)
    root.allow_only({"format", "model", "search_version", "strategy", "commit", "search", "findings"});
  Baseline baseline;
  const auto version = root.find("search_version");
  baseline.is_outdated = !version || version->integer(0, INT32_MAX) != search_version;
  if (const auto commit = root.find("commit")) {
    baseline.commit = commit->text();
    if (baseline.commit.find_first_not_of("0123456789abcdef") != std::string::npos)
      commit->fail("expected a commit's hash");
  }
  if (const auto search = root.find("search")) baseline.search = search->text();
  for (const Node& entry : root.at("findings").items())
    baseline.entries.push_back(read_entry(entry, from_result));
  return baseline;
}

std::string format_baseline(const Baseline& baseline) {
  std::vector<std::string> entries;
  for (const Baseline::Entry& entry : baseline.entries) entries.push_back(format_entry(entry));
  std::string origin;
  if (!baseline.commit.empty()) origin = fmt::format("\n  \"commit\": \"{}\",", baseline.commit);
  if (!baseline.search.empty()) origin += fmt::format("\n  \"search\": {},", Json(baseline.search).dump());
  return fmt::format(
      "{{\n  \"format\": {},\n  \"model\": {},\n  \"search_version\": {},{}\n  \"findings\": [{}\n  ]\n}}\n",
      file_format, format_revision, search_version, origin, join(entries, ","));
}

}  // namespace sandglass
