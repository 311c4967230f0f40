#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <chrono>
#include <iostream>
#include <systemc>

// The peer: the same 16 tasks as SystemC threads. Prints steps per second.
int sc_main(int /*argc*/, char** /*argv*/) {
  constexpr int tasks = 16;
  constexpr int steps_each = 1'000'000;
  for (int task = 0; task < tasks; ++task) {
    sc_core::sc_spawn([period = sc_core::sc_time{100.0 + task, sc_core::SC_NS}] {
      for (int step = 0; step < steps_each; ++step) sc_core::wait(period);
    });
  }
  const auto start = std::chrono::steady_clock::now();
  sc_core::sc_start();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::cout << tasks * steps_each / took.count() << '\n';
  return 0;
}
