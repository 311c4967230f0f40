#include "campaign/gate.hpp"

#include "campaign/interruption.hpp"
#include "model/invariant.hpp"
#include "reports/wording.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"
#include "scenarios/search/search.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

void sort_findings(std::vector<Finding>& findings) {
  const Names statuses{"new", "fixed", "unchanged", "known"};
  const Names gravity = names_of(invariants());
  std::ranges::sort(findings, {}, [&](const Finding& finding) {
    return std::tuple{std::ranges::find(statuses, status_of(finding)),
                      std::ranges::find(gravity, finding.site.invariant), finding.faults.size(),
                      -finding.count, finding.id};
  });
}

std::string verdict_of(const Result& result) {
  if (!result.error.empty()) return "error";
  if (std::ranges::any_of(result.findings, is_new)) return "violated";
  if (result.interrupted || exercised_nothing(result)) return "inconclusive";
  const bool any_left =
      std::ranges::any_of(result.findings, [](const Finding& one) { return one.change != "fixed"; });
  return any_left ? "known" : "holds";
}

/// Whether the finding is the entry's race, be it in a form that needs fewer faults.
bool is_same_race(const Baseline::Entry& entry, const Finding& finding) {
  const bool alike = finding.site == entry.site &&
                     (includes(entry.faults, finding.faults) || includes(finding.faults, entry.faults));
  return finding.change != "fixed" && (finding.id == entry.id || alike);
}

bool occurs(const Baseline::Entry& entry, const Result& result) {
  return std::ranges::any_of(result.findings, [&](const Finding& one) { return is_same_race(entry, one); });
}

void update_baseline(const GateOptions& options, Baseline& baseline, const Result& result) {
  // An entry of an earlier model has been looked for in this one, and hands its reason to what was found.
  std::vector<Baseline::Entry> outdated;
  std::erase_if(baseline.entries, [&](const Baseline::Entry& entry) {
    const bool was_sought =
        options.searched != nullptr && entry.concerns(*options.searched, options.invariants);
    if (entry.fixed || !entry.scenario || entry.scenario->model == result.model || !was_sought) return false;
    outdated.push_back(entry);
    return true;
  });
  for (Baseline::Entry& entry : baseline.entries) {
    entry.fixed = entry.fixed || std::ranges::count(result.no_longer_seen, entry.id, &MissingEntry::id) > 0;
  }
  for (const Finding& finding : result.findings) {
    if (finding.change == "fixed" || baseline.accepting(finding) != nullptr) continue;
    const auto earlier = std::ranges::find_if(
        outdated, [&](const Baseline::Entry& entry) { return is_same_race(entry, finding); });
    const std::string reason = earlier != outdated.end() ? earlier->reason
                               : options.reason.empty()  ? "accepted with --update-baseline; say why here"
                                                         : options.reason;
    std::erase_if(baseline.entries, [&](const Baseline::Entry& entry) { return entry.id == finding.id; });
    baseline.entries.push_back({finding.id, finding.site, finding.faults, finding.summary, reason, false,
                                parse_scenario(finding.scenario, finding.id)});
  }
  baseline.model = result.model;
  if (!result.strategy.empty()) baseline.strategy = result.strategy;
  if (baseline.strategy.empty()) baseline.strategy = default_strategy;
  write_text_file(options.update, format_baseline(baseline));
}

}  // namespace

void apply_baseline(Baseline baseline, const GateOptions& options, Result& result) {
  // After a breakdown, an entry that was not seen may simply not have been tried.
  const bool whole = result.error.empty() && !interrupted();
  if (options.searched != nullptr && whole) {
    for (const Baseline::Entry& entry : baseline.entries) {
      if (entry.fixed || !entry.concerns(*options.searched, options.invariants) || occurs(entry, result))
        continue;
      result.no_longer_seen.push_back({entry.id, entry.site.invariant, entry.summary});
    }
  }
  if (!options.update.empty() && whole) {
    sort_findings(result.findings);
    update_baseline(options, baseline, result);
  }
  for (Finding& finding : result.findings) {
    const Baseline::Entry* entry = baseline.accepting(finding);
    finding.known = entry != nullptr;
    if (entry != nullptr) finding.reason = entry->reason;
  }
}

void stop_at_first_new(const Baseline& baseline, Campaign& campaign) {
  auto& known = campaign.fail_fast_unless.emplace();
  for (const Baseline::Entry& entry : baseline.entries) {
    if (!entry.fixed) known[site_hash(entry.site)].push_back(fault_bits(entry.faults));
  }
}

void settle_verdict(Result& result) {
  result.interrupted = interrupted();
  result.verdict = verdict_of(result);
  sort_findings(result.findings);
}

}  // namespace sandglass
