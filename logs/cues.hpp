#pragma once

#include <map>

#include "model/scenario/scenario.hpp"
#include "sim/run_options.hpp"

// A choice is pinned by its count, which every earlier difference shifts. A log tells times. So a run that
// follows a log makes each choice when it comes to it, from what the log has next.
namespace sandglass {

/// The time at which what a choice decides should come to pass.
struct Cue {
  Choice choice{};
  std::string owner;
  Time at{};
  int64_t value = 0;  ///< the choice itself, where the time alone does not give it; a timer's period

  bool operator==(const Cue&) const = default;
};

/// Makes the choices of one run.
class CueFollower final : public Prompter {
 public:
  /// It keeps a reference to the scenario.
  CueFollower(const Scenario& scenario, const std::vector<Cue>& cues);

  std::optional<int64_t> answer(const Question& question) override;

  /// The slow starts and stops that the run has needed.
  const std::vector<Step>& faults() const { return faults_; }
  /// The scenario that makes the same run with no cues.
  Scenario pinned() const;

 private:
  struct Subagents {
    size_t shares_given = 0;
    Time began{};
    CallerId lead{};
    size_t idle = 0;  ///< those that have yet to be told to make no more calls
  };

  const Cue* next(const ChoiceKey& key, Time after, size_t skipped = 0) const;
  std::optional<int64_t> think_time(const ChoiceKey& key, Time now, CallerId caller);
  std::optional<int64_t> share(const ChoiceKey& key, Time now);
  std::optional<int64_t> serves_for(const ChoiceKey& key, Time now) const;
  std::optional<int64_t> time_until_cue(const ChoiceKey& key, Time now, Action slowness);
  std::optional<int64_t> lateness(const Question& question) const;
  int64_t hangs(const ChoiceKey& key, Time now);
  std::optional<int64_t> choose(const Question& question);

  const Scenario& scenario_;
  std::map<std::pair<std::string, Choice>, std::vector<Cue>> cues_;
  std::map<std::string, Subagents> subagents_;
  std::map<std::string, Duration> last_stop_;
  std::map<std::string, Time> last_failure_;
  Pins pins_;
  std::vector<Step> faults_;
};

}  // namespace sandglass
