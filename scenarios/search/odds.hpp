#pragma once

#include <array>
#include "model/basics/rng.hpp"

namespace sandglass {

/// The probabilities and shares of the search strategies. What a profile allows at all is in generate/, and
/// what an application's settings and callers may be is in its folder.
///
/// They were tuned on the guards of bench/guards.py; halving or doubling one changes little. A change to any
/// gives a seed other runs.
struct SearchOdds {
  /// Of the `series_length` runs of a series of `mix`; `guided` makes the rest.
  struct {
    /// One-hour random scenarios reach states that take long to build up. Each costs six short runs, so they
    /// get about three tenths of the time.
    uint64_t random_runs = 8;
    /// They suspend tasks far from any call, where `guided` does not look.
    uint64_t pct_runs = 8;
  } mix;

  struct {
    int runs_per_scenario = 4;  ///< the first has no change point, and counts where they can fall
    int64_t most_change_points = 2;
  } pct;

  struct {
    int runs_per_scenario = 16;  ///< one as drawn, and the rest aimed at its calls
  } aimed;

  struct {
    size_t most_steps = 20;  ///< a longer scenario is not built on
    /// The aftermath is half of a short run's cost, and most races are over before it.
    Chance with_aftermath{20, 100};
    /// Otherwise a whole series would have one config and one number of gateways.
    Chance new_scenario{1, 8};
    Chance with_long_turn{1, 2};  ///< of those
    Chance failing_call{1, 10};  ///< the call that it aims at fails, and the aftermath shows what that leaves
    Chance dying{1, 32};         ///< its sandbox dies when idle, and a caller comes back
    Chance at_order{1, 5};       ///< it aims where two tasks have met, and otherwise at any call
    Chance at_stop{1, 8};        ///< drawn first: callers come for a sandbox that is about to be stopped
  } guided;

  struct {
    size_t most_steps = 24;
    size_t leads_in_a_series = 10;  ///< each costs a run before it can be built on
    Chance with_peer{1, 2};         ///< of the leads that have one gateway
    size_t first_scenarios = 4;     ///< drawn anew in each series, beside its leads
    uint64_t runs_in_a_sample = 4;  ///< of which one is paired
    Chance new_scenario{1, 8};
    Chance widest_profile{1, 3};  ///< of those, while some changed statement has not run
    Chance one_gateway{1, 4};     ///< of those; only then may the config lack a shared store
    Chance other_callers{1, 3};   ///< of all runs, while none has entered a changed function
    Chance at_change{4, 5};       ///< otherwise at any call, to reach new states
    Chance with_aftermath{1, 4};
    int near_change = 1;  ///< the weight of a point beside an unchanged statement of a changed function
    int at_changed = 5;
    int at_frontier = 10;          ///< just before a changed statement that has not run
    int at_parting = 20;           ///< where the two sides first differ
    int64_t most_for_rarity = 16;  ///< a factor, for a statement or an outcome that few runs reach
    Chance switching{1, 6};        ///< of all experiments, where a run has come to a switch point
    Chance switching_at_lost_lock{1, 2};
    Chance across_stop{1, 5};   ///< of those: the switch lasts while some run's stop is decided
    Chance at_stop{1, 10};      ///< of the rest, where a changed statement has led to a stop
    Chance scaling_down{1, 3};  ///< of the runs in which one of several gateways shuts down
    int64_t percent_failing_call = 16;
    int64_t percent_meeting = 22;
    int64_t percent_dying = 5;
    int64_t percent_going_on = 26;  ///< the rest are as `aimed` makes them
  } steered;

  /// How often a kind of call is aimed at; any other has a weight of 1.
  struct {
    int stop = 20;      ///< also the marking of a lease for one
    int release = 8;    ///< also a create
    int statement = 8;  ///< of SQL
    int change = 3;     ///< also a timer's first call, and any look at one sandbox or lease
  } weight;

  /// The short scenarios that `pct`, `aimed` and `guided` begin with.
  struct {
    /// Of each series. The commoner kinds of call have shorter runs to build on by then.
    size_t run_with_a_crowd = 32;
    Chance many_callers{1, 7};      ///< five to nine, not two or three
    Chance idle_gap{1, 4};          ///< the next caller comes after the idle timeout
    Chance instant_turn{1, 2};      ///< it ends at once, and leaves a warm sandbox
    Chance any_fault{1, 6};         ///< otherwise those of milder profiles are likelier
    Chance early_follow_ups{1, 4};  ///< otherwise the aftermath first shows what the timers do
    Chance default_time{1, 2};      ///< for each sandbox's first start and stop
    Chance seeded_choices{1, 8};    ///< every choice is drawn, not only those
  } short_scenario;

  /// What `aimed` and `guided` add around the call that they aim at, the target.
  struct {
    int64_t percent_suspending_target = 32;  ///< its task is suspended while callers arrive
    int64_t percent_suspending_caller = 14;  ///< a caller is suspended while it goes by
                                             // The rest put callers and faults just before or after it.
    Chance rush{1, 2};                       ///< at a statement; this is drawn before the others
    Chance fault_while_suspended{10, 100};
    Chance extra_caller_while_suspended{35, 100};
    Chance caller_on_suspended_gateway{75, 100};
    Chance suspending_both{1, 2};
    Chance suspended_caller_on_same_gateway{80, 100};

    Chance before_target{1, 3};
    Chance during_long_call{1, 3};
    std::array<int, 6> fault_counts{0, 1, 1, 1, 1, 2};
    Chance slowing_target{1, 4};  ///< where it starts or stops a sandbox; this is drawn before the others
    Chance fault_while_slow{1, 3};
    int draws_for_a_caller_beside = 2;
    Chance faults_alone{15, 100};
    Chance caller_on_same_gateway{35, 100};

    Chance fault_on_peer{1, 4};
    Chance quick_restart{70, 100};  ///< a gateway that stays down turns the callers away
    Chance fault_under_way{1, 2};   ///< it began before the target
    Chance same_conversation_here{65, 100};
    Chance same_conversation_on_peer{80, 100};
    Chance cancelled{1, 4};  ///< where the profile has cancellations
    Chance caller_stays{75, 100};
  } aim;
};

inline constexpr SearchOdds odds{};

}  // namespace sandglass
