#include "campaign/workers/interruption.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <initializer_list>

namespace sandglass {
namespace {

using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t caught = 0;
std::atomic<Clock::time_point> caught_at;

}  // namespace

void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = [](int number) {
    caught_at = Clock::now();
    caught = number;
  };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

bool interrupted() {
  return caught != 0;
}

bool must_end_now() {
  return interrupted() && Clock::now() - caught_at.load() > std::chrono::seconds{1};
}

void end_if_interrupted() {
  if (interrupted()) std::raise(caught);
}

}  // namespace sandglass
