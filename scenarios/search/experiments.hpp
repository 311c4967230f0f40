#pragma once

#include "scenarios/search/corpus.hpp"
#include "scenarios/search/short_scenarios.hpp"

// Variations of a run for one of its points, beside `aim`. Each gives nothing if it does not apply.
namespace sandglass {

/// How a call fails, and who is there to suffer from what its handler does, or leaves behind.
struct Mishap {
  Action fault;
  bool is_brief = false;  ///< so that the calls that clean up after it succeed
  bool user_stays = false;
  bool has_bystander = false;
  bool has_follower = false;
};

/// The call fails, so that its handler runs.
std::optional<Scenario> fail_call(const Corpus::Target& target, ShortScenarios& generator,
                                  const Mishap& mishap);
/// With a drawn mishap.
std::optional<Scenario> fail_call(const Corpus::Target& target, ShortScenarios& generator);

/// The call's caller is cancelled while it waits for the answer.
std::optional<Scenario> cancel_in_call(const Corpus::Target& target, ShortScenarios& generator);

/// A caller like the target's comes to that point just as a timer or another caller acts, and lets it go
/// first.
std::optional<Scenario> meet_another(const Corpus::Target& target, ShortScenarios& generator);

/// The target is a stop. Its task stands still on the way there, while callers come for that sandbox and
/// stay.
Scenario contest_stop(const Corpus::Target& target, ShortScenarios& generator);

/// The point's sandbox dies when its user is done, and a caller comes for it after that pause, or a drawn
/// one. That may be so soon that a check seems needless.
std::optional<Scenario> come_back_to_the_dead(const Corpus::Target& target, ShortScenarios& generator,
                                              std::optional<Duration> pause = {});

/// Life goes on after the point, since the harm of a wrong state may come minutes later.
std::optional<Scenario> go_on(const Corpus::Target& target, ShortScenarios& generator);

}  // namespace sandglass
