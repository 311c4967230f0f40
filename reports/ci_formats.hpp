#pragma once

#include "model/results/result.hpp"

namespace sandglass {

/// A test case for each invariant, finding and expectation. It has a failure exactly if the gate fails.
std::string format_junit(const Result& result);

/// GitHub Actions workflow commands, which put each new finding on its offending line.
std::string format_annotations(const Result& result);

}  // namespace sandglass
