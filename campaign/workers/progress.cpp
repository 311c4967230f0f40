#include "campaign/workers/progress.hpp"

#include <unistd.h>

#include <iostream>

namespace sandglass {
namespace {

constexpr double refresh_seconds = 0.1;
constexpr const char* erase_line = "\r\033[K";

void add_to_log(const std::string& text) {
  constexpr double seconds_between_lines = 30;
  // A command has many phases, each with a line of its own.
  static Stopwatch since_last;
  if (since_last.seconds() < seconds_between_lines) return;
  since_last = {};
  std::cerr << "sandglass: " << text << '\n';
}

}  // namespace

ProgressLine::ProgressLine() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
  if (shown_at_ >= 0) std::cerr << erase_line << std::flush;
}

void ProgressLine::show(const std::string& text) {
  if (!on_terminal_) return add_to_log(text);
  if (shown_at_ >= 0 && stopwatch_.seconds() - shown_at_ < refresh_seconds) return;
  shown_at_ = stopwatch_.seconds();
  std::cerr << erase_line << text << std::flush;
}

}  // namespace sandglass
