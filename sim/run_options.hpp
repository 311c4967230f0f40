#pragma once

#include <span>
#include <string>

#include "model/basics/ids.hpp"
#include "model/basics/time.hpp"
#include "model/scenario/scenario.hpp"

namespace sandglass {

/// Makes choices as the run comes to them.
class Prompter {
 public:
  struct Question {
    const ChoiceKey& key;
    Time now;
    CallerId caller;
    Duration timer;  ///< whose lateness is to be chosen
  };

  /// Nothing leaves the choice as it would be. One that is pinned is not asked.
  virtual std::optional<int64_t> answer(const Question& question) = 0;

 protected:
  ~Prompter() = default;
};

/// Asks for a run under the scheduler of PCT, and collects what that did.
struct Priorities {
  uint64_t seed;
  std::vector<int64_t> change_points{};  ///< among the contended points, from 1
  int64_t contended_points = 0;          ///< at which another task was ready
  std::vector<Step> suspensions{};       ///< with these, a plain run has the same order
};

struct RunOptions {
  bool detailed = false;        ///< keep every call, log line and stack
  bool logs = false;            ///< keep the log lines alone
  bool record_points = false;   ///< fill `Trace::points`
  bool record_choices = false;  ///< fill `Trace::choices_made`
  bool record_beats = false;    ///< fill `Trace::beats`
  bool aftermath = true;        ///< after the last step, go on to judge recovery and leaks
  Prompter* prompter = nullptr;
  Priorities* priorities = nullptr;  ///< it needs `record_points`
};

}  // namespace sandglass
