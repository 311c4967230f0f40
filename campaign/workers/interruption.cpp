#include "campaign/workers/interruption.hpp"

#include <csignal>
#include <initializer_list>

namespace sandglass {
namespace {

volatile std::sig_atomic_t caught = 0;

}  // namespace

void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = [](int number) { caught = number; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

bool interrupted() {
  return caught != 0;
}

void end_if_interrupted() {
  if (interrupted()) std::raise(caught);
}

}  // namespace sandglass
