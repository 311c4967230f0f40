#include <fmt/core.h>

#include <chrono>

#include "sim/kernel/kernel.hpp"

// 16 tasks that do nothing but wait on timers, on sandglass's kernel. Prints steps per second.
int main() {
  using sandglass::Kernel;
  using std::chrono::milliseconds;
  constexpr int tasks = 16;
  constexpr int steps_each = 2'000'000;
  Kernel kernel;
  const auto start = std::chrono::steady_clock::now();
  kernel.run([&] {
    for (int task = 0; task < tasks; ++task) {
      kernel.spawn(Kernel::world, [&kernel, task] {
        for (int step = 0; step < steps_each; ++step) kernel.sleep(milliseconds{100 + task});
      });
    }
    kernel.sleep(milliseconds{100 + tasks} * steps_each);
  });
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  fmt::print("{}\n", tasks * steps_each / took.count());
}
