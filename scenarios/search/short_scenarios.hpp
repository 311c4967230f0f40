#pragma once

#include "model/basics/names.hpp"
#include "scenarios/generate/draws.hpp"

namespace sandglass {

/// How long it may take until every timer of the provider has had its say about a sandbox.
Duration all_timers_of(const Scenario& scenario);

/// Its steps, but for those that only make a crowd.
size_t length_of(const Scenario& scenario);

/// Whether it is cheap enough for a steered search to build on.
bool is_short(const Scenario& scenario);

std::string thread_name(int64_t number);

/// Draws scenarios of a few steps from a campaign's profile, and steps to add to them. Most races need two
/// or three callers and a tight config, and such a run costs a small part of an hour's.
class ShortScenarios {
 public:
  ShortScenarios(const Campaign& campaign, Rng& rng);

  /// A few turns, some seconds or some timeouts apart.
  Scenario draw();
  /// The same, with a turn that outlasts the timers, so that only their upkeep protects its sandbox.
  Scenario draw_with_long_turn();
  /// As `draw`, and then callers that arrive together, and some faults.
  Scenario draw_with_burst();

  /// More conversations than the provider has room for, if its limit may lie beyond what other scenarios
  /// reach. They leave their sandboxes idle, or hold them all at once.
  std::optional<Scenario> draw_crowd();
  /// With gateways, and no callers yet.
  Scenario draw_empty();
  /// The application's plainest work on the first gateway, so long after every gateway has started.
  Step& add_plain_caller(Scenario& scenario, Duration after, const std::string& thread,
                         std::optional<Duration> lasts = {});

  /// These keep the timing that `step` has. There is no fault if the one drawn has nothing to strike.
  Step caller(const Scenario& scenario, Step step, const std::string& gateway, const std::string& thread);
  std::optional<Step> fault(const Scenario& scenario, Step step, const std::string& gateway,
                            const std::string& thread);

  /// Those that can make a call on that service fail, or mislead.
  std::vector<Action> faults_for(Service service) const;
  /// One of those. A look is a call on the backend that neither creates nor stops.
  std::optional<Action> fault_for(Service service, bool is_look);
  /// For a fault that has been chosen.
  std::optional<Step> with_details(const Scenario& scenario, Step step, const std::string& gateway,
                                   const std::string& thread);
  bool may_draw(Action fault) const { return contains(faults_, fault); }
  bool may_cancel(const Step& caller) const;
  /// Where the profile has cancellations, it makes some turns give up their acquire early.
  void maybe_cancel(Step& caller);

  std::string any_thread();
  bool may_suspend() const { return may_suspend_; }
  Rng& rng() { return rng_; }
  std::string any_gateway(const Scenario& scenario);

 private:
  void pin_choices(Scenario& scenario);

  const Campaign& campaign_;
  Rng& rng_;
  std::vector<Action> faults_;
  bool may_suspend_;
  WorkloadMix workload_{};
};

}  // namespace sandglass
