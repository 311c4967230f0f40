#include "sim/services/docker/health.hpp"

#include <fmt/core.h>

#include "model/basics/hash.hpp"

namespace sandglass {
namespace {

using Health = ContainerFacts::Health;

constexpr size_t probes_kept = 5;

bool is_in_start_period(const Container& container, Time now) {
  const ContainerFacts& facts = container.facts();
  return facts.health == Health::Starting &&
         now - facts.last_run->created < container.wanted.check->start_period;
}

void check_health(Container& container, RunContext& run, Journal& journal) {
  const Time now = run.kernel.now();
  const HealthCheck& check = *container.wanted.check;
  ContainerFacts& facts = container.edit();
  const Incarnation& running = *facts.last_run;
  const bool is_up =
      running.alive && (check.needs_server ? running.listens_at(now) : running.ready_at <= now);
  const int exit_code = check.needs_ready && !is_up ? 1 : check.exit_code;
  run.recorder.beat({.kind = Beat::Kind::IsChecked,
                     .number = running.id.value(),
                     .status = exit_code == 0 ? Status::Ok : Status::CommandFailed});
  if (facts.probes.size() == probes_kept) facts.probes.erase(facts.probes.begin());
  facts.probes.push_back({now, exit_code});

  const std::string execution = to_hex(mix(2, journal.entries().size()));
  journal.add(container, "exec_create", execution);
  journal.add(container, "exec_start", execution);
  journal.add(container, "exec_die", fmt::format("{} {}", execution, exit_code));

  const Health before = facts.health;
  if (exit_code == 0) {
    facts.failing_streak = 0;
    facts.health = Health::Healthy;
  } else if (!is_in_start_period(container, now) && ++facts.failing_streak >= check.retries) {
    facts.health = Health::Unhealthy;
  }
  if (facts.health != before)
    journal.add(container, exit_code == 0 ? "health_status: healthy" : "health_status: unhealthy");
}

}  // namespace

void update_health_checks(Container& container, RunContext& run, Journal& journal) {
  if (!container.wanted.check) return;
  const int monitor = ++container.monitors;
  if (container.facts().state != ContainerFacts::State::Running) {
    container.edit().health = Health::Unhealthy;
    return;
  }
  run.kernel.spawn(Kernel::world, [&container, &run, &journal, monitor] {
    Kernel& kernel = run.kernel;
    const HealthCheck& check = *container.wanted.check;
    while (true) {
      kernel.sleep(is_in_start_period(container, kernel.now()) ? check.start_interval : check.interval);
      if (container.monitors != monitor) return;
      check_health(container, run, journal);
    }
  });
}

}  // namespace sandglass
