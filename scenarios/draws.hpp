#pragma once

#include "scenarios/campaign.hpp"
#include "scenarios/dice.hpp"

// What a profile allows: the parts from which every strategy builds its scenarios.
namespace sandglass {

inline constexpr Duration longest_stall = 500ms;

/// How one run's users behave.
struct Habits {
  Duration pause;
  bool overlap, subagents, uploads, downloads, long_calls, async, cancels;
};

size_t draw_gateway_count(const Campaign& campaign, Dice& dice);
/// Sets the keys that the scenario's config lacks.
void draw_config(const Campaign& campaign, size_t gateways, Scenario& scenario, Dice& dice);
Habits draw_habits(Profile profile, Dice& dice);

/// Makes a step that has its gateway and thread some caller's.
void draw_work(Step& step, const Scenario& scenario, Profile profile, const Habits& habits, Dice& dice);
/// Says how long or how much a fault step is. Returns true if it should hit one gateway, and not all.
bool draw_severity(Step& step, const Scenario& scenario, Profile profile, Dice& dice);

}  // namespace sandglass
