#pragma once

#include <functional>
#include <optional>

#include "model/invariant.hpp"
#include "model/results/finding.hpp"

namespace sandglass {

class Simulator;

/// The run's first violation at `site`; by any decision, if the site has none.
std::optional<Violation> violation_at(const Invariant& invariant, const Site& site, const Ledger& ledger);

/// What a scenario must meet besides, such as that it holds on another tree. It may use the simulator.
using Condition = std::function<bool(const Scenario&)>;

/// The simplest scenario so far that breaks an invariant at one site.
class ShrinkState {
 public:
  /// The scenario's choices must be fixed. Check `reproduces` before anything else.
  ShrinkState(Simulator& simulator, const Invariant& invariant, Site site, Scenario scenario, int budget,
              Condition also = {});

  /// Ends the trials after so many events, beside an allowance for the first run's length.
  void limit_events(int64_t events);

  bool reproduces() const { return reproduces_; }
  const Scenario& scenario() const { return scenario_; }
  Time violated_at() const { return violated_at_; }
  /// In order.
  const std::vector<StepId>& never_came() const { return never_came_; }
  /// How many candidates have been taken.
  int improvements() const { return improvements_; }

  /// Takes the scenario that `change` makes of the present one, if that breaks at the same site.
  template <class Change>
  bool try_change(Change change) {
    Scenario candidate = scenario_;
    change(candidate);
    return consider(std::move(candidate), false);
  }
  /// With `same_run`, only if every event stays as it is.
  bool consider(Scenario candidate, bool same_run);

  /// Runs the present scenario again, and records its choices.
  const Trace& rerun();

 private:
  /// Runs the candidate. If it will do, notes where and how it broke.
  bool passes_trial(const Scenario& candidate, bool same_run);
  bool needs_aftermath() const;

  Simulator& simulator_;
  const Invariant& invariant_;
  Site site_;
  Condition also_;
  Scenario scenario_;
  std::vector<Scenario> refused_;  ///< passes and rounds often come to the same candidate
  int budget_;
  int64_t events_made_ = 0;
  int64_t most_events_ = INT64_MAX;
  bool reproduces_ = false;
  bool overlaps_ = false;
  bool in_aftermath_ = true;  ///< the violation comes after the last step has ended
  Time violated_at_{};
  std::vector<StepId> never_came_;
  uint64_t digest_ = 0;
  int improvements_ = 0;
};

}  // namespace sandglass
