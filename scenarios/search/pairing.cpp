#include "scenarios/search/pairing.hpp"

#include <algorithm>
#include <utility>

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"
#include "model/oracle/decisions/decision.hpp"
#include "model/oracle/decisions/titles.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/search/odds.hpp"
#include "scenarios/search/switches.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

std::string victim_of(const Violation& violation, const Ledger& ledger) {
  const auto works_for = [&](EventId event) { return ledger.trace[event].caller; };
  if (const auto* gave_up = ledger.trace[violation.at].as<event::GaveUp>())
    return ledger.trace.name(gave_up->thread);
  // A kill lands in the name of the killer.
  const bool is_a_stop = ledger.trace[violation.at].as<event::Ended>() != nullptr ||
                         ledger.trace[violation.at].as<event::Paused>() != nullptr;
  CallerId caller = is_a_stop ? CallerId{} : works_for(violation.at);
  if (!caller && !violation.causes.empty()) caller = works_for(violation.causes.front());
  return caller ? ledger.trace.name(ledger[caller].thread) : "";
}

bool answers_for(const Harm& theirs, const Harm& ours) {
  const bool is_as_grave = std::ranges::find(severities(), harm_of(theirs.site)) <=
                           std::ranges::find(severities(), harm_of(ours.site));
  const bool is_same_victim =
      theirs.victim == ours.victim && (!ours.victim.empty() || abs(theirs.at - ours.at) < 1s);
  return theirs.site.invariant == ours.site.invariant && is_as_grave && is_same_victim;
}

bool is_same(const Harm& theirs, const Harm& ours) {
  return theirs.site == ours.site && theirs.victim == ours.victim;
}

bool is_at_same_site(const Harm& theirs, const Harm& ours) {
  return theirs.site == ours.site;
}

bool is_blind_alone(const SideOfRun& side, const SideOfRun& other) {
  const auto is_residue = [](const Harm& harm) { return harm.site.kind == "residue"; };
  return side.has_unjudged_files && !other.has_unjudged_files &&
         std::ranges::none_of(other.harms, is_residue);
}

}  // namespace

SideOfRun::SideOfRun(const Ledger& ledger, const std::vector<std::string>& invariants, bool has_aftermath)
    : reaches(ledger.trace.reaches),
      margins(ledger.trace.margins),
      has_unjudged_files(std::ranges::any_of(
          ledger.trace.notes, [](const std::string& note) { return note.starts_with(files_unjudged_note); })),
      digest(ledger.trace.digest) {
  Decisions decisions{ledger};
  for (const Invariant& invariant : sandglass::invariants()) {
    if ((!invariants.empty() && !contains(invariants, invariant.name)) ||
        (invariant.needs_quiet && !has_aftermath))
      continue;
    for (const Violation& violation : judge(invariant, ledger).violations) {
      Harm harm{
          decisions.site_of(violation), victim_of(violation, ledger), ledger.trace[violation.at].at, {}};
      if (std::ranges::any_of(harms, [&](const Harm& earlier) { return is_same(earlier, harm); })) continue;
      harm.lead_up = lead_up_to(violation, ledger.trace);
      harms.push_back(std::move(harm));
    }
  }
  events.reserve(ledger.trace.events.size());
  for (const Event& event : ledger.trace.events)
    events.emplace_back(event.at, mix(event.what.index(), static_cast<uint64_t>(event.gateway.value())));
}

std::vector<Harm> unpaired(const SideOfRun& ours, const SideOfRun& theirs) {
  std::vector<Harm> spare = theirs.harms;
  std::vector<Harm> own = ours.harms;
  for (const auto matches : {is_same, is_at_same_site, answers_for}) {
    for (Harm& harm : std::exchange(own, {})) {
      const auto twin = std::ranges::find_if(spare, [&](const Harm& other) { return matches(other, harm); });
      if (twin == spare.end()) {
        own.push_back(std::move(harm));
      } else {
        spare.erase(twin);
      }
    }
  }
  std::set<Site> told;
  std::erase_if(own, [&](const Harm& harm) { return !told.insert(harm.site).second; });
  return own;
}

std::optional<Time> parting(const SideOfRun& one, const SideOfRun& other) {
  if (one.digest == other.digest) return std::nullopt;
  const auto [ours, theirs] = std::ranges::mismatch(one.events, other.events);
  return std::min(ours == one.events.end() ? Time{forever} : ours->first,
                  theirs == other.events.end() ? Time{forever} : theirs->first);
}

bool RunPairer::needs_pair(const SideOfRun& ours, uint64_t run) const {
  using enum OtherSide::Pairing;
  const OtherSide::Pairing pairing = campaign_.against->pairing;
  if (pairing == Always || !ours.harms.empty() || ours.has_unjudged_files) return true;
  return !ours.reaches.empty() && (pairing == WhereChanged || run % odds.steered.runs_in_a_sample == 0);
}

void RunPairer::pair(const Ledger& ledger, const RunOptions& options, uint64_t run, bool counts,
                     Strategy& strategy) {
  const Scenario& scenario = ledger.scenario;
  const SideOfRun ours{ledger, campaign_.only_invariants, options.aftermath};
  if (counts) note_reaches(ours, scenario, run);
  if (!needs_pair(ours, run)) return;

  const Scenario moved = campaign_.against->moved(scenario);
  try {
    const Ledger there{moved, simulator_.run(moved, options)};
    const SideOfRun theirs{there, campaign_.only_invariants, options.aftermath};
    const std::optional<Time> parted = parting(ours, theirs);
    const uint64_t way = strategy.learn_from_other_side(there, scenario, parted);
    if (!counts) return;
    checker_.add(there, run, false);
    note_reaches(theirs, scenario, run);
    paired_.differing += parted ? 1 : 0;
    paired_.blinded += is_blind_alone(ours, theirs) ? 1 : is_blind_alone(theirs, ours) ? -1 : 0;
    if (parted) note_lead(-1 - static_cast<int>(way % INT32_MAX), scenario, run);
    for (auto [sites, harms] : {std::pair{&paired_.only_here, unpaired(ours, theirs)},
                                std::pair{&paired_.only_there, unpaired(theirs, ours)}}) {
      for (const Harm& harm : harms) {
        // Fewer faults make a simpler example than fewer callers do.
        const int64_t size = 4 * std::ssize(harm.lead_up.struck) + harm.lead_up.size;
        (*sites)[harm.site].add({1, {{size, run, format_scenario(scenario)}}}, PairedRuns::examples_kept);
      }
    }
  } catch (const Spin&) {
    throw;
  } catch (const RunFailure& failure) {
    if (counts) note_broken(failure);
  }
}

bool RunPairer::excuses(const RunFailure& failure, const Scenario& scenario, const RunOptions& options,
                        bool counts) {
  const bool has_switch = std::ranges::any_of(scenario.steps, waits_for_a_statement);
  if (!(campaign_.steering.any_fault || has_switch) || dynamic_cast<const Spin*>(&failure) != nullptr)
    return false;
  const Scenario moved = campaign_.against->moved(scenario);
  std::vector<Scenario> others;
  try {
    others = with_other_switches(moved, simulator_.run(moved, options), campaign_.steering);
    for (const Scenario& other : others) simulator_.run(other, options);
    return false;
  } catch (const RunFailure& there) {
    // What another switch breaks may have nothing to do with this.
    if (!others.empty() && masked(there.what()) != masked(failure.what())) return false;
    if (counts) note_broken(there);
    return true;
  }
}

void RunPairer::note_broken(const RunFailure& failure) {
  ++paired_.broken;
  paired_.why_broken = std::max<std::string>(paired_.why_broken, failure.what());
}

void RunPairer::note_reaches(const SideOfRun& side, const Scenario& scenario, uint64_t run) {
  for (const auto& [comparison, margin] : side.margins) paired_.margins[comparison].add(margin);
  std::set<int> features;
  for (const Reach& reach : side.reaches) features.insert(reach.feature);
  for (const int feature : features) {
    ++paired_.reached[feature];
    note_lead(feature, scenario, run);
  }
}

void RunPairer::note_lead(int key, const Scenario& scenario, uint64_t run) {
  if (!is_short(scenario)) return;
  const auto kept = paired_.leads.find(key);
  const int64_t size = std::ssize(scenario.steps);
  if (kept == paired_.leads.end() || size < kept->second.size)
    paired_.leads[key] = {size, run, format_scenario(scenario)};
}

PairedRuns RunPairer::finish() {
  SearchResult there = checker_.finish();
  paired_.there = std::move(there.stats);
  paired_.costs_there = std::move(there.costs);
  return std::move(paired_);
}

}  // namespace sandglass
