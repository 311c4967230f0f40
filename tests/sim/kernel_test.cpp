#include "sim/kernel/kernel.hpp"

#include "model/basics/errors.hpp"
#include "model/sync.hpp"
#include "sim/kernel/choice_source.hpp"
#include "sim/run/gateway_runtime.hpp"
#include "support/properties.hpp"
#include "support/runs.hpp"

namespace sandglass::test {
namespace {

bool mentions(const RunFailure& failure, std::string_view word) {
  return std::string_view{failure.what()}.find(word) != std::string_view::npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernel_and_choices)

RC_BOOST_PROP(tasks_wake_exactly_on_time_and_in_order, (const std::vector<std::vector<uint8_t>>& sleeps)) {
  Kernel kernel;
  std::vector<Time> wakes;
  size_t expected_wakes = 0;
  bool on_time = true;
  kernel.run([&] {
    for (const auto& own : sleeps) {
      expected_wakes += own.size();
      kernel.spawn(Kernel::world, [&] {
        for (const uint8_t milliseconds : own) {
          const Time due = kernel.now() + milliseconds * 1ms;
          kernel.sleep(milliseconds * 1ms);
          on_time = on_time && kernel.now() == due;
          wakes.push_back(kernel.now());
        }
      });
    }
    kernel.sleep(1h);
  });
  RC_ASSERT(on_time);
  RC_ASSERT(wakes.size() == expected_wakes);
  RC_ASSERT(std::is_sorted(wakes.begin(), wakes.end()));
}

RC_BOOST_PROP(a_killed_process_runs_no_more_code_but_its_message_arrives, ()) {
  const Duration killed_after = any_between(0, 98) * 1ms + 500us;
  Kernel kernel;
  int ticks = 0;
  bool arrived = false;
  bool answered = false;
  kernel.run([&] {
    const ProcessId process = kernel.new_process();
    kernel.spawn(process, [&] {
      for (; ticks < 1000; ++ticks) kernel.sleep(1ms);
    });
    kernel.spawn(process, [&] {
      kernel.travel(100ms);
      arrived = true;
      kernel.sleep(1ms);
      answered = true;
    });
    kernel.sleep(killed_after);
    kernel.kill(process);
    kernel.sleep(1h);
  });
  RC_ASSERT(ticks == killed_after / 1ms);
  RC_ASSERT(arrived);
  RC_ASSERT(!answered);
}

BOOST_AUTO_TEST_CASE(a_paused_process_wakes_when_the_pause_ends) {
  Kernel kernel;
  Time woke{};
  kernel.run([&] {
    const ProcessId process = kernel.new_process();
    kernel.spawn(process, [&] {
      kernel.sleep(2s);
      woke = kernel.now();
    });
    kernel.sleep(1s);
    kernel.pause(process, 10s);
    kernel.sleep(1min);
  });
  BOOST_TEST((woke == Time{11s}));
}

RC_BOOST_PROP(a_mutex_admits_one_task_at_a_time_under_any_preemption, (uint32_t seed)) {
  Scenario seeded = scenario(R"("steps": [{"at": 0, "do": "start", "on": "A"}])");
  seeded.choices->seed = seed;
  Kernel kernel;
  Trace trace;
  RunContext run{kernel, seeded, trace, {}};
  GatewayRuntime runtime{run};
  Mutex mutex;
  int counter = 0;
  kernel.run([&] {
    kernel.context().gateway = GatewayId{0};
    const auto add_ten = [&] {
      for (int round = 0; round < 10; ++round) {
        mutex.lock(runtime);
        const int seen = counter;
        runtime.sleep(1ms, false);
        counter = seen + 1;
        mutex.unlock(runtime);
      }
    };
    for (int task = 0; task < 8; ++task) runtime.spawn(add_ten, {});
    kernel.sleep(1h);
  });
  RC_ASSERT(counter == 80);
}

BOOST_AUTO_TEST_CASE(a_run_that_spins_or_cannot_go_on_fails_and_leaves_the_kernel_usable) {
  Kernel kernel;
  const auto spin = [&] {
    while (kernel.now() == Time{}) kernel.sleep(0s);
  };
  BOOST_CHECK_EXCEPTION(kernel.run(spin), RunFailure,
                        [](auto& failure) { return mentions(failure, "spins"); });
  const auto spin_while_time_passes = [&] {
    while (kernel.now() < Time{24h}) kernel.work(100, 1s);
  };
  BOOST_CHECK_EXCEPTION(kernel.run(spin_while_time_passes), RunFailure,
                        [](auto& failure) { return mentions(failure, "without waiting"); });
  BOOST_CHECK_EXCEPTION(kernel.run([&] { kernel.park({}); }), RunFailure,
                        [](auto& failure) { return mentions(failure, "deadlock"); });
  kernel.run([&] { kernel.sleep(1s); });
  BOOST_TEST((kernel.now() == Time{1s}));
}

RC_BOOST_PROP(a_choice_is_in_range_and_ignores_what_others_have_drawn, (uint64_t seed, uint8_t other_draws)) {
  const Choices choices{seed, {}};
  ChoiceSource alone{choices, nullptr};
  ChoiceSource crowded{choices, nullptr};
  const size_t neighbour = crowded.add_owner("B");
  const size_t owner = crowded.add_owner("A");
  for (int draw = 0; draw < other_draws; ++draw) {
    crowded.draw(neighbour, Choice::StopTime);
    crowded.draw(owner, Choice::ReadyTime);
  }
  const int64_t value = alone.draw(alone.add_owner("A"), Choice::StopTime);
  RC_ASSERT(value == crowded.draw(owner, Choice::StopTime));
  RC_ASSERT(value >= 500'000);
  RC_ASSERT(value <= 10'000'000);
}

RC_BOOST_PROP(a_run_is_the_same_in_detail_and_with_its_choices_pinned, ()) {
  Scenario drawn = any_scenario({.base = {}, .profile = Profile::Hostile});
  Native native;
  const uint64_t digest = native.simulator.run(drawn).digest;
  RC_ASSERT(native.simulator.run(drawn, {.detailed = true}).digest == digest);
  drawn.choices = Choices{std::nullopt, native.simulator.run(drawn, {.record_choices = true}).choices_made};
  RC_ASSERT(native.simulator.run(drawn).digest == digest);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
