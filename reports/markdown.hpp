#pragma once

#include "model/results/cause.hpp"
#include "model/results/result.hpp"

namespace sandglass {

/// For a pull request or a job summary. It fits GitHub's 65,536 characters, and says what it left out.
std::string format_markdown(const Result& result);

struct IssueFacts {
  bool is_native;
  std::string commit;  ///< empty if git does not know the tree
  std::string config;
  double live_seconds;
  std::string why_no_test;  ///< empty if it can be played live
};

/// A report to file upstream. It has no local path.
std::string format_issue(const Cause& cause, const IssueFacts& facts);

}  // namespace sandglass
