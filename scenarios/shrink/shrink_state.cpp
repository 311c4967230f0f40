#include "scenarios/shrink/shrink_state.hpp"

#include <algorithm>
#include <utility>

#include "model/basics/errors.hpp"
#include "model/oracle/decisions/decision.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

/// Only small candidates come up twice, and large ones would fill memory.
bool is_small(const Scenario& scenario) {
  constexpr size_t few = 32;
  return scenario.steps.size() + scenario.choices->pins.size() <= few;
}

/// Whether some conversation has two turns at once.
bool has_overlap(const Ledger& ledger) {
  std::vector<EventId> busy_until(ledger.trace.threads.size());
  return std::ranges::any_of(ledger.callers, [&](const CallerRecord& caller) {
    return caller.kind == CallerKind::Turn &&
           before(caller.began, std::exchange(busy_until[caller.thread.index()], caller.ended));
  });
}

}  // namespace

std::optional<Violation> violation_at(const Invariant& invariant, const Site& site, const Ledger& ledger) {
  Decisions decisions{ledger};
  for (Violation& violation : judge(invariant, ledger).violations) {
    if (!site_of(violation, ledger.trace).has_route_of(site)) continue;
    if (site.decision.empty() || decisions.site_of(violation) == site) return std::move(violation);
  }
  return std::nullopt;
}

ShrinkState::ShrinkState(Simulator& simulator, const Invariant& invariant, Site site, Scenario scenario,
                         int budget, Condition also)
    : simulator_(simulator),
      invariant_(invariant),
      site_(std::move(site)),
      also_(std::move(also)),
      budget_(budget) {
  reproduces_ = consider(std::move(scenario), false);
}

void ShrinkState::limit_events(int64_t events) {
  constexpr int64_t runs_to_get_short = 20;
  most_events_ = events + runs_to_get_short * events_made_;
}

bool ShrinkState::consider(Scenario candidate, bool same_run) {
  sort_steps(candidate);
  if (candidate == scenario_ || budget_ <= 0 || events_made_ > most_events_) return false;
  --budget_;
  if (std::ranges::find(refused_, candidate) != refused_.end()) return false;
  if (!passes_trial(candidate, same_run)) {
    if (!same_run && is_small(candidate)) refused_.push_back(std::move(candidate));
    return false;
  }
  scenario_ = std::move(candidate);
  ++improvements_;
  return true;
}

bool ShrinkState::passes_trial(const Scenario& candidate, bool same_run) {
  try {
    // Once the steps alone show it, the aftermath's own turns may not stand in for them.
    const Trace& trace = simulator_.run(candidate, {.aftermath = needs_aftermath()});
    events_made_ += std::ssize(trace.events);
    const Ledger ledger{candidate, trace};
    const auto violation = violation_at(invariant_, site_, ledger);
    if (!violation || (same_run && trace.digest != digest_)) return false;
    std::vector<StepId> missed;
    for (const Event& event : trace.events) {
      if (const auto* wait = event.as<event::NeverCame>()) missed.push_back(wait->step);
    }
    // A counterexample with a wait that never comes would fail even where the race is fixed.
    if (reproduces_ && missed.size() > never_came_.size()) return false;
    // That would be another race, which the fix of this one need not close.
    const bool overlaps = has_overlap(ledger);
    if (reproduces_ && overlaps && !overlaps_) return false;
    const bool in_aftermath = before(ledger.faults_over, violation->at);
    const Time violated_at = trace[violation->at].at;
    const uint64_t digest = trace.digest;
    // Last, since its runs replace the trace.
    if (also_ && !also_(candidate)) return false;
    never_came_ = std::move(missed);
    in_aftermath_ = in_aftermath;
    overlaps_ = overlaps;
    violated_at_ = violated_at;
    digest_ = digest;
  } catch (const RunFailure&) {
    return false;
  }
  return true;
}

bool ShrinkState::needs_aftermath() const {
  return in_aftermath_ || invariant_.needs_quiet;
}

const Trace& ShrinkState::rerun() {
  const Trace& trace = simulator_.run(scenario_, {.record_choices = true, .aftermath = needs_aftermath()});
  digest_ = trace.digest;
  return trace;
}

}  // namespace sandglass
