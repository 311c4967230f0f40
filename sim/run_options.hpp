#pragma once

#include <span>
#include <string>

namespace sandglass {

struct RunOptions {
  bool detailed = false;                 ///< keep every call, log line and stack
  bool logs = false;                     ///< keep the log lines alone
  bool record_points = false;            ///< fill `Trace::points`
  bool record_choices = false;           ///< fill `Trace::choices_made`
  bool record_beats = false;             ///< fill `Trace::beats`
  bool aftermath = true;                 ///< after the last step, go on to judge recovery and leaks
  std::span<const std::string> focus{};  ///< a point notes whether one of these functions is on its stack
};

}  // namespace sandglass
