#pragma once

#include "scenarios/draws.hpp"
#include "scenarios/strategies/openings.hpp"

namespace sandglass {

/// Draws scenarios of a few steps from a campaign's profile, and adds to them. Most races need two or three
/// callers and a tight config, and such a run costs a small part of an hour's. It knows no particular race.
class Sketcher {
 public:
  Sketcher(const Campaign& campaign, Dice& dice);

  /// A few turns, some seconds or some timeouts apart.
  Scenario sketch();
  /// The same, and then callers that arrive together, and some faults.
  Scenario crowd();
  /// Adds one to three steps at one of the openings of the scenario's run.
  Scenario aim(Scenario scenario, const std::vector<Opening>& openings);

  /// Picks the few kinds of fault, and the callers' habits, that the next steps draw from.
  void draw_swarm();
  bool may_suspend() const { return may_suspend_; }

 private:
  Step caller(const Scenario& scenario, Step step, const std::string& gateway, const std::string& thread);
  void add_fault(Scenario& scenario, Step step, const std::string& gateway, const std::string& thread);
  void pin_choices(Scenario& scenario);
  const Opening& pick(const std::vector<Opening>& openings);
  std::string any_gateway(const Scenario& scenario);
  std::string any_thread();

  const Campaign& campaign_;
  Dice& dice_;
  std::vector<Action> faults_;
  bool may_suspend_;
  std::vector<Action> swarm_;
  Habits habits_{};
};

}  // namespace sandglass
