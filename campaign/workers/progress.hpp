#pragma once

#include <chrono>
#include <string>

namespace sandglass {

/// Real time, for budgets and progress. Nothing simulated depends on it.
class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// One line on standard error that is rewritten as work goes on, if that is a terminal. A log gets a line
/// now and then.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const std::string& text);

 private:
  bool on_terminal_;
  Stopwatch stopwatch_;
  double shown_at_ = -1;
};

}  // namespace sandglass
