#include "scenarios/search/run_checker.hpp"

#include <algorithm>

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"
#include "model/oracle/decisions/decision.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass {

LeadUp lead_up_to(const Violation& violation, const Trace& trace) {
  LeadUp lead_up;
  for (const Event& event : std::span{trace.events}.first(violation.at.index())) {
    const auto* fault = event.as<event::FaultStruck>();
    if (fault != nullptr) lead_up.struck.emplace(info(fault->action).name);
    lead_up.size += fault != nullptr || event.as<event::CallerBegan>() != nullptr ? 1 : 0;
  }
  return lead_up;
}

RunChecker::RunChecker(const Campaign& campaign) : campaign_(campaign), judged_(invariants().size(), -1) {
  for (size_t index = 0; index < judged_.size(); ++index) {
    const Invariant& invariant = invariants()[index];
    const bool wanted =
        campaign.only_invariants.empty() || contains(campaign.only_invariants, invariant.name);
    if (wanted && applies(invariant, *campaign.base.provider, campaign.base.backend)) judged_[index] = 0;
  }
}

std::set<Site> RunChecker::add(const Ledger& ledger, uint64_t run, bool keep_scenario) {
  const Scenario& scenario = ledger.scenario;
  const Trace& trace = ledger.trace;
  Stats& stats = searched.stats;
  ++stats.runs;
  stats.steps += static_cast<int64_t>(trace.steps);
  stats.simulated_ms += trace.end.time_since_epoch() / 1ms;
  stats.digest += mix(run, trace.digest);
  count_events(scenario, trace);
  if (trace.declared.never_stops) ++stats.notes[std::string{never_stops_note}];

  const CallerPolicyInfo* policy = caller_policy_of(scenario);
  const Measures cost = measure(ledger);
  stats.measures[std::string{policy != nullptr ? policy->name : "all"}] += cost;
  if (run < campaign_.costed_runs) searched.costs[run] = cost;
  std::set<Site> seen;
  Decisions decisions{ledger};
  for (size_t index = 0; index < judged_.size(); ++index) {
    if (judged_[index] < 0) continue;
    const Judgement judgement = judge(invariants()[index], ledger);
    judged_[index] += judgement.judged;
    if (judgement.excused > 0) stats.excused[std::string{invariants()[index].name}] += judgement.excused;
    for (const std::string_view why : judgement.explanations) ++stats.explained[std::string{why}];
    for (const Violation& violation : judgement.violations) {
      const auto [site, is_first] = seen.insert(decisions.site_of(violation));
      if (is_first) add_violation(*site, violation, ledger, run, keep_scenario);
    }
  }
  return seen;
}

SearchResult RunChecker::finish() {
  const bool generated = campaign_.kind == Campaign::Kind::Generated;
  for (const Action fault : generated ? faults_of(campaign_) : std::vector<Action>{}) {
    searched.stats.faults_fired[std::string{info(fault).name}] = 0;
  }
  for (const ActionInfo& fault : faults()) {
    const int64_t fired = fired_.at(static_cast<size_t>(fault.action));
    if (fired > 0) searched.stats.faults_fired[std::string{fault.name}] = fired;
  }
  for (size_t index = 0; index < judged_.size(); ++index) {
    if (judged_[index] >= 0) searched.stats.judged[std::string{invariants()[index].name}] = judged_[index];
  }
  return std::move(searched);
}

void RunChecker::count_events(const Scenario& scenario, const Trace& trace) {
  for (const std::string& program : trace.assumed_commands) ++searched.stats.assumed_commands[program];
  for (const std::string& note : trace.notes) ++searched.stats.notes[note];
  bool whole = true;
  for (const Event& event : trace.events) {
    if (const auto* missed = event.as<event::NeverCame>()) {
      whole = false;
      if (campaign_.kind == Campaign::Kind::Searched) ++searched.never_came[missed->step.value()];
    } else if (const auto* fault = event.as<event::FaultStruck>()) {
      ++fired_.at(static_cast<size_t>(fault->action));
    } else if (const auto* began = event.as<event::CallerBegan>(); began != nullptr && began->step) {
      const bool is_subagent = began->kind == CallerKind::Subagent;
      ++searched.stats.work_begun[std::string{
          is_subagent ? name_of(began->kind) : info(scenario.steps[began->step.index()].action).name}];
    } else if (const auto* skipped = event.as<event::Skipped>()) {
      ++searched.stats.skipped[std::string{trace.text(skipped->reason)}];
    } else if (const auto* ended = event.as<event::CallerEnded>(); ended != nullptr && ended->error) {
      count_error(scenario, trace.text(ended->error));
    }
  }
  searched.whole_runs += whole ? 1 : 0;
}

void RunChecker::count_error(const Scenario& scenario, std::string_view error) {
  ++searched.stats.errors[masked(error)];
  if (!scenario.expect) return;
  for (const std::string& expected : scenario.expect->errors) {
    if (error.find(expected) != std::string::npos) searched.expected_errors_seen.insert(expected);
  }
}

void RunChecker::add_violation(const Site& site, const Violation& violation, const Ledger& ledger,
                               uint64_t run, bool keep_scenario) {
  const LeadUp lead_up = lead_up_to(violation, ledger.trace);
  const FaultNames& struck = lead_up.struck;
  const int64_t size = lead_up.size;
  SiteGroups& groups = searched.violations[site];
  const std::vector<ViolationGroup::Example>& kept = groups[struck].examples;
  ViolationGroup seen{1, {}};
  if ((kept.size() < ViolationGroup::examples_kept || size < kept.back().size) &&
      !is_subsumed(groups, struck))
    seen.examples.push_back({size, run, keep_scenario ? format_scenario(ledger.scenario) : ""});
  add_group(groups, struck, seen);
  if (!campaign_.fail_fast_unless) return;
  const auto known = campaign_.fail_fast_unless->find(hash_text(cause_key(site)));
  const auto has_struck = [bits = fault_bits(struck)](uint64_t needed) { return (needed & ~bits) == 0; };
  searched.failed_fast |=
      known == campaign_.fail_fast_unless->end() || std::ranges::none_of(known->second, has_struck);
}

}  // namespace sandglass
