#include "campaign/gate/gate.hpp"

#include <fmt/core.h>

#include "campaign/workers/interruption.hpp"
#include "model/basics/hash.hpp"
#include "model/invariant.hpp"
#include "reports/wording.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"
#include "scenarios/search/search.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr int64_t million = 1'000'000;

void sort_findings(std::vector<Finding>& findings) {
  const Names statuses{"new", "fixed", "undecided", "unchanged", "known"};
  const Names gravity = names_of(invariants());
  std::ranges::sort(findings, {}, [&](const Finding& finding) {
    return std::tuple{std::ranges::find(statuses, status_of(finding)),
                      std::ranges::find(gravity, finding.site.invariant), finding.faults.size(),
                      -finding.count, finding.id};
  });
}

std::string verdict_of(const Result& result) {
  if (!result.error.empty()) return "error";
  if (!log_doubt_in(result).empty()) return "inconclusive";
  if (std::ranges::any_of(result.findings, is_new) || !result.cost_rises.empty()) return "violated";
  if (result.interrupted || exercised_nothing(result) || !result.doubt.empty() || !result.unjudged.empty())
    return "inconclusive";
  const bool any_left =
      std::ranges::any_of(result.findings, [](const Finding& one) { return one.change != "fixed"; });
  return any_left ? "known" : "holds";
}

bool occurs(const Baseline::Entry& entry, const Result& result) {
  return std::ranges::any_of(result.findings, [&](const Finding& finding) {
    return finding.change != "fixed" &&
           (entry.cause.empty() ? finding.id == entry.id : finding.cause == entry.cause);
  });
}

std::string second_id(const Finding& finding, const std::string& change) {
  return to_hex(hash_text(finding.id + finding.cause + change)).substr(0, finding.id.size());
}

std::string about_finding(const std::string& id) {
  return fmt::format("Finding {}, which shares its route with one of another cause.", id);
}

void record_rates(const Result& result, Baseline& baseline) {
  Counts seen;
  for (const Finding& finding : result.findings) seen[finding.cause] += finding.count;
  for (Baseline::Entry& entry : baseline.entries) {
    if (entry.cause.empty()) continue;
    entry.per_million_runs =
        std::max<int64_t>(seen[entry.cause], 1) * million / std::max<int64_t>(result.stats.runs, 1);
  }
}

void update_baseline(const GateOptions& options, Baseline& baseline, const Result& result) {
  for (Baseline::Entry& entry : baseline.entries) {
    entry.fixed = entry.fixed || std::ranges::count(result.no_longer_seen, entry.id, &MissingEntry::id) > 0;
  }
  for (const Finding& finding : result.findings) {
    const Baseline::Entry* accepting = baseline.accepting(finding);
    constexpr int64_t most_routes_of_a_cause = 3;
    const auto routes = std::ranges::count_if(baseline.entries, [&](const Baseline::Entry& entry) {
      return !entry.fixed && entry.cause == finding.cause;
    });
    const bool is_listed =
        routes >= most_routes_of_a_cause ||
        std::ranges::any_of(baseline.entries, [&](const Baseline::Entry& entry) {
          return !entry.fixed && entry.site == finding.site && includes(finding.faults, entry.faults);
        });
    if (finding.change == "fixed" || (accepting != nullptr && (accepting->cause.empty() || is_listed)))
      continue;
    const auto kin = std::ranges::find_if(baseline.entries, [&](const Baseline::Entry& entry) {
      return !entry.fixed && entry.cause == finding.cause;
    });
    const std::string reason = accepting != nullptr && !accepting->reason.empty()        ? accepting->reason
                               : kin != baseline.entries.end() && options.reason.empty() ? kin->reason
                               : options.reason.empty() ? "accepted with --update-baseline; say why here"
                                                        : options.reason;
    std::erase_if(baseline.entries, [&](const Baseline::Entry& entry) {
      return entry.id == finding.id && (entry.cause.empty() || entry.cause == finding.cause) &&
             (entry.fixed || entry.decided_in == finding.diagnosis.decided_in);
    });
    baseline.entries.push_back({finding.id, finding.site, finding.faults, finding.summary, reason, false,
                                parse_scenario(finding.scenario, finding.id), finding.cause, 0, false,
                                finding.diagnosis.decided_in});
  }
  if (options.records_rates) record_rates(result, baseline);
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
    std::ranges::stable_sort(result.findings, {}, [](const Finding& each) {
      return std::pair{each.site.decision.empty() ? Demand{} : demand_of(each.faults), each.faults.size()};
    });
    update_baseline(options, baseline, result);
  }
  for (Finding& finding : result.findings) {
    const Baseline::Entry* entry = baseline.accepting(finding);
    finding.known = entry != nullptr;
    if (entry != nullptr) finding.reason = entry->reason;
  }
}

std::string search_hash(const Campaign& campaign) {
  Scenario settings = campaign.base;
  settings.config = without_leak_settings(settings.config);
  settings.without = settings.with = settings.real = {};
  const std::string facts =
      fmt::format("{} {} {} {} {}", format_scenario(settings), static_cast<int>(campaign.profile),
                  join(campaign.only_faults, ","), campaign.gateways, campaign.strategy);
  return to_hex(hash_text(facts));
}

void notice_rises(const Campaign& campaign, const SearchResult& searched, Baseline& baseline,
                  Result& result) {
  // One lucky series of a search can show a rare cause several times.
  constexpr int64_t factor = 10;
  constexpr int64_t margin = 4;
  if (baseline.search != search_hash(campaign)) return;
  Counts seen;
  for (const auto& [site, groups] : searched.violations)
    seen[cause_key(site)] = std::max(seen[cause_key(site)], runs_in(groups));
  std::set<std::string> told;
  for (Baseline::Entry& entry : baseline.entries) {
    const int64_t expected_in_million = entry.per_million_runs * searched.stats.runs;
    entry.is_outgrown = !entry.fixed && entry.per_million_runs > 0 &&
                        seen[entry.cause] > factor * expected_in_million / million + margin;
    if (!entry.is_outgrown || !told.insert(entry.cause).second) continue;
    result.notes.push_back(
        fmt::format("{} is in the baseline, but it showed in {} runs, where about {} were expected",
                    entry.cause, seen[entry.cause], (expected_in_million + million - 1) / million));
  }
}

void stop_at_first_new(const Baseline& baseline, Campaign& campaign) {
  auto& known = campaign.fail_fast_unless.emplace();
  for (const Baseline::Entry& entry : baseline.entries) {
    if (entry.fixed || entry.cause.empty()) continue;
    std::vector<uint64_t>& needs = known[hash_text(entry.cause)];
    if (entry.faults.empty()) needs.push_back(0);
    for (const ActionInfo& fault : faults()) {
      const FaultNames one{std::string{fault.name}};
      if (demand_of(one) >= demand_of(entry.faults) && !contains(needs, fault_bits(one)))
        needs.push_back(fault_bits(one));
    }
  }
}

void tell_ids_apart(std::vector<Finding>& findings) {
  std::ranges::sort(findings, {},
                    [](const Finding& each) { return std::tie(each.id, each.cause, each.change); });
  std::string previous;
  for (Finding& finding : findings) {
    if (std::exchange(previous, finding.id) != finding.id) continue;
    finding.id = second_id(finding, finding.change);
    Scenario scenario = parse_scenario(finding.scenario, finding.id);
    scenario.about = about_finding(finding.id);
    finding.scenario = format_scenario(scenario);
  }
}

void restore_ids(const Scenario& counterexample, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    for (const std::string change : {"", "new", "fixed", "unchanged", "undecided"}) {
      const std::string id = second_id(finding, change);
      if (counterexample.about == about_finding(id)) finding.id = id;
    }
  }
}

void doubt_if_nothing_stopped(Result& result) {
  const Stats& stats = result.stats;
  bool is_asked_for = false;
  for (const std::string invariant : {"no-self-kill", "no-cross-instance-kill"}) {
    const auto judged = stats.judged.find(invariant);
    if (judged == stats.judged.end()) continue;
    if (judged->second > 0 || stats.excused.contains(invariant)) return;
    is_asked_for = true;
  }
  if (!is_asked_for || !result.doubt.empty() || exercised_nothing(result) || !result.unjudged.empty() ||
      stats.notes.contains(std::string{never_stops_note}))
    return;
  result.doubt =
      "no gateway ever stopped or paused a sandbox, so no kill was tried. See whether the code that stops "
      "them "
      "still runs. If it is meant to stop none, set never_stops = True in the adapter";
}

void settle_verdict(Result& result) {
  result.interrupted = interrupted();
  result.verdict = verdict_of(result);
  sort_findings(result.findings);
}

}  // namespace sandglass
