#pragma once

namespace sandglass {

struct RunOptions {
  bool detailed = false;        ///< keep every call, log line and stack
  bool logs = false;            ///< keep the log lines alone
  bool record_points = false;   ///< fill `Trace::points`
  bool record_choices = false;  ///< fill `Trace::choices_made`
  bool aftermath = true;        ///< after the last step, go on to judge recovery and leaks
};

}  // namespace sandglass
