#include "sim/services/docker/supervisor.hpp"

#include <fmt/core.h>

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"
#include "sim/services/docker/health.hpp"

namespace sandglass {
namespace {

using ContainerState = ContainerFacts::State;

/// A container that publishes no port has an address past all ports.
constexpr int32_t first_private_address = 100'000;
constexpr int exit_code_of_signals = 128;

/// A process that ends by itself, or is killed at once, is dead this long before the daemon has seen to that.
constexpr Duration unnoticed_for = 50ms;

Duration time_to_notice(Duration grace) {
  return grace == 0s ? unnoticed_for : 0ms;
}

bool policy_restarts(const Container& container) {
  const RestartPolicy& policy = container.wanted.policy;
  const ContainerFacts& facts = container.facts();
  if (container.ending.stays_down || policy.when == RestartPolicy::When::Never) return false;
  return policy.when == RestartPolicy::When::Always ||
         (facts.exit_code != 0 && (policy.most_tries == 0 || facts.restart_count < policy.most_tries));
}

/// How long the program takes to end, if nothing kills it. A server that is given longer may take longer.
Duration time_to_end(const Program& program, int signal, Duration drawn, Duration grace) {
  if (signal == signal_kill) return 0s;
  if (!program.ends_on(signal)) return forever;
  if (!program.winds_down) return 0s;
  return grace > default_grace && grace < forever ? drawn * (grace / 1s) / (default_grace / 1s) : drawn;
}

}  // namespace

Container& Supervisor::create(ContainerRequest wanted) {
  Container& container =
      all_.emplace_back(to_hex(mix(0, all_.size())).substr(0, 12), std::move(wanted), run_.kernel.now());
  const ContainerRequest& request = container.wanted;
  container.edit().name = request.name.empty() ? "unnamed_" + container.id : request.name;
  if (!request.network.empty()) container.edit().networks.push_back({request.network});
  for (const std::string& volume : request.volumes) objects_.add(DockerObjects::Kind::Volume, volume, {});
  listed_.push_back(&container);
  journal_.add(container, "create");
  return container;
}

Status Supervisor::start(Container& container) {
  container.wanted.program.lives = forever;
  container.back_off = {};
  const Status status = launch(container);
  if (status == Status::Ok) container.edit().restart_count = 0;
  return status;
}

Status Supervisor::finish_restart(Container& container) {
  if (!std::exchange(container.is_to_restart, false)) return Status::Ok;
  if (container.facts().is_being_removed) return Status::CommandFailed;
  const Status status = container.facts().is_running() ? Status::Ok : start(container);
  if (status == Status::Ok) journal_.add(container, "restart");
  return status;
}

Status Supervisor::launch(Container& container) {
  const ContainerRequest& wanted = container.wanted;
  container.ending = {};
  ContainerFacts& facts = container.edit();
  facts.obstacle = obstacle_to(container);
  if (!facts.obstacle.empty()) {
    if (facts.exit_code == 0) facts.exit_code = exit_code_of_signals;
    if (!facts.obstacle.starts_with("port")) note_networks(container, "connect");
    note_uses(container, false);
    // With `--rm`, a container that cannot start leaves nothing behind.
    if (wanted.auto_remove) container.ending.removal_time = 0s;
    come_to_rest(container);
    return facts.obstacle.starts_with("port") ? Status::PortTaken : Status::CommandFailed;
  }
  facts.ports = wanted.ports;
  for (Address& port : facts.ports) {
    while (port == Address::None || publisher_of(port) != nullptr) port = Address{next_port_++};
  }
  const bool is_awaited = !facts.ports.empty() || (wanted.check && wanted.check->needs_ready);
  // Its files last, so it stays its first conversation's, whoever starts it again.
  const ThreadId owner = facts.last_run != nullptr ? facts.last_run->thread : run_.current_thread();
  Incarnation& started =
      fleet_.create(facts.name, owner, is_awaited, wanted.image, facts.last_run != nullptr);
  started.backend_id = container.id;
  started.labels = wanted.spec;
  if (!wanted.program.starts_server) started.listens_from = Time{forever};
  started.on_end = [this, &container] { await_exit(container); };
  facts.last_run = &started;
  facts.state = ContainerState::Running;
  ++facts.starts;
  facts.failing_streak = 0;
  if (wanted.check) facts.health = ContainerFacts::Health::Starting;
  fleet_.expose(started, facts.ports.empty() ? Address{first_private_address + started.id.value()}
                                             : facts.ports.front());
  note_uses(container, true);
  journal_.add(container, "start");
  update_health_checks(container, run_, journal_);
  if (run_.armed.strike(Action::ExitsEarly, run_.name(started.last_user)) != nullptr) {
    const Duration lives = (started.ready_at - started.created) / 2;
    run_.kernel.spawn(
        Kernel::world, [this, &started] { fleet_.end(started, EndCause::Died); }, lives);
  }
  return Status::Ok;
}

std::string Supervisor::obstacle_to(Container& container) {
  for (ContainerFacts::Attachment& attachment : container.edit().networks) {
    const bool is_new = attachment.id.empty();
    const auto* network = objects_.network_to_join(is_new ? attachment.network : attachment.id);
    if (network == nullptr) return is_new ? "network " + attachment.network : "lost " + attachment.id;
    attachment = {network->first, network->second.id};
  }
  for (const Address port : container.wanted.ports) {
    if (publisher_of(port) != nullptr ||
        run_.armed.strike(Action::PortUnbindable, run_.name(run_.current_thread())) != nullptr)
      return fmt::format("port {}", static_cast<int32_t>(port));
  }
  return {};
}

void Supervisor::note_networks(const Container& container, std::string_view action) {
  for (const auto& [network, id] : container.facts().networks) {
    if (objects_.find(DockerObjects::Kind::Network, id) != nullptr)
      journal_.add("network", action, network, id, &container);
  }
}

void Supervisor::note_uses(const Container& container, bool begin) {
  note_networks(container, begin ? "connect" : "disconnect");
  for (const std::string& volume : container.wanted.volumes)
    journal_.add("volume", begin ? "mount" : "unmount", volume, {}, &container);
}

void Supervisor::signal(Container& container, int signal, Duration grace) {
  const Program& program = container.wanted.program;
  // Docker takes any signal to be meant as the end, unless it has been told which one is.
  const bool is_final = program.stop_signal == 0 || signal == program.stop_signal || grace < forever;
  container.ending.stays_down |= is_final;
  if (container.facts().state == ContainerState::Restarting) {
    if (is_final) come_to_rest(container);
    return;
  }
  journal_.add(container, "kill", std::to_string(signal));
  Container::Ending& ending = container.ending;
  if (container.facts().last_run->alive) {
    if (program.ends_on(signal) || grace < forever) begin_stop(container, signal, grace);
  } else if (const Time deadline = run_.kernel.now() + grace + time_to_notice(grace); deadline < ending.at) {
    ending.at = deadline;
    ending.exit_code = exit_code_of_signals + signal_kill;
    ending.is_forced = signal != signal_kill;
    await_exit(container);
  }
  // Only after the signal, so that it never counts as running again.
  if (is_final && container.facts().state == ContainerState::Paused) set_paused(container, false);
}

void Supervisor::begin_stop(Container& container, int signal, Duration grace) {
  const Program& program = container.wanted.program;
  Incarnation& running = *container.facts().last_run;
  const Time from = run_.kernel.now() + time_to_notice(grace);
  const std::optional<Duration> slow = fleet_.slow_stop(running);
  const Duration own =
      time_to_end(program, signal, Duration{run_.draw(running.thread, Choice::StopTime)}, grace);
  const Duration whole = slow.value_or(std::min(own, grace));
  if (!slow) container.ending.deadline = std::min(container.ending.deadline, from + grace);
  if (whole > std::max(grace, default_grace)) {
    run_.assume(grace > default_grace
                    ? "the Docker daemon is stuck, since it would kill a container after its stop timeout"
                    : "the Docker daemon is stuck, since it would kill a container after 10 s");
  }
  const Duration winds_down_for = program.winds_down && own < forever ? std::min(whole, grace) : 0s;
  const Duration refuses_for = winds_down_for * (100 - run_.draw(running.thread, Choice::ServesFor)) / 100;
  std::optional<Duration> removal;
  if (container.wanted.auto_remove && !container.is_to_restart)
    removal = Duration{run_.draw(running.thread, Choice::RemovalTime)};
  const auto end_server = [this, &container, id = running.id.value(), signal, exits_at = from + whole,
                           is_late = own > grace, removal] {
    Container::Ending& ending = container.ending;
    ending.is_forced = is_late || ending.deadline < exits_at;
    ending.exit_code = exit_code_of_signals + (ending.is_forced ? signal_kill : signal);
    ending.at = std::min(exits_at, ending.deadline);
    ending.removal_time = removal;
    // A moment later, since the server has yet to end.
    const Time soonest = run_.kernel.now() + Duration{1};
    run_.recorder.beat({Beat::Kind::Exits, id}, std::max(soonest, ending.at));
    if (removal) run_.recorder.beat({Beat::Kind::IsRemoved, id}, std::max(soonest, ending.at + *removal));
  };
  fleet_.stop(running, whole - refuses_for, end_server, container.is_to_restart);
}

void Supervisor::set_paused(Container& container, bool paused) {
  container.edit().state = paused ? ContainerState::Paused : ContainerState::Running;
  if (Incarnation& running = *container.facts().last_run; running.alive) fleet_.set_paused(running, paused);
  journal_.add(container, paused ? "pause" : "unpause");
  update_health_checks(container, run_, journal_);
}

void Supervisor::plan_exit(Container& container, int code, Duration after) {
  container.wanted.program.lives = after;
  container.wanted.program.exit_code = code;
  const auto end = [this, &container, code, process = container.facts().last_run] {
    if (fleet_.wait_while_paused(*process, forever) != Status::Ok) return;
    container.ending.exit_code = code;
    container.ending.at = run_.kernel.now() + unnoticed_for;
    fleet_.end(*process, EndCause::Exited);
  };
  if (after == 0s && container.facts().state != ContainerState::Paused) return end();
  run_.kernel.spawn(Kernel::world, end, after);
}

void Supervisor::start_server(const Container& container) const {
  if (Incarnation* running = container.facts().last_run) {
    running->listens_from =
        std::min(running->listens_from, run_.kernel.now() + (running->ready_at - running->created));
  }
}

void Supervisor::await_exit(Container& container) {
  const Duration left = container.ending.at - run_.kernel.now();
  if (left <= 0s) return exit(container);
  const auto unless_sooner = [this, &container, exits = container.facts().exits] {
    if (container.facts().exits == exits) exit(container);
  };
  run_.kernel.spawn(Kernel::world, unless_sooner, left);
}

void Supervisor::exit(Container& container) {
  ContainerFacts& facts = container.edit();
  const Duration ran_for = run_.kernel.now() - facts.last_run->created;
  facts.exit_code = container.ending.exit_code;
  facts.finished = run_.kernel.now();
  facts.state = ContainerState::Exited;
  ++facts.exits;
  update_health_checks(container, run_, journal_);
  if (container.ending.is_forced) journal_.add(container, "kill", std::to_string(signal_kill));
  note_uses(container, false);
  journal_.add(container, "die", fmt::format("{} {}", facts.exit_code, ran_for / 1s));
  if (!policy_restarts(container)) return come_to_rest(container);

  facts.state = ContainerState::Restarting;
  ++facts.restart_count;
  container.back_off = std::clamp<Duration>(ran_for >= 10s ? 0s : 2 * container.back_off, 100ms, 1min);
  run_.kernel.spawn(
      Kernel::world,
      [this, &container, exits = facts.exits] {
        if (container.facts().exits == exits) restart_by_policy(container);
      },
      container.back_off);
}

void Supervisor::restart_by_policy(Container& container) {
  if (container.facts().state != ContainerState::Restarting || launch(container) != Status::Ok) return;
  const Program& program = container.wanted.program;
  if (program.lives < forever) plan_exit(container, program.exit_code, program.lives);
}

void Supervisor::come_to_rest(Container& container) {
  if (container.facts().state == ContainerState::Restarting) container.edit().state = ContainerState::Exited;
  for (; container.ending.stops > 0; --container.ending.stops) journal_.add(container, "stop");
  journal_.wake();
  if (container.facts().is_being_removed || (container.wanted.auto_remove && !container.is_to_restart)) {
    remove(container);
  } else if (container.is_to_restart) {
    // Its client comes first, if it is still there, since the start is that client's deed.
    run_.kernel.spawn(
        Kernel::world, [this, &container] { finish_restart(container); }, Duration{1});
  }
}

void Supervisor::remove(Container& container) {
  container.edit().is_being_removed = true;
  if (container.facts().is_running()) return signal(container, signal_kill, 0s);
  container.edit().state = ContainerState::Removing;
  const auto forget = [this, &container] {
    container.edit().state = ContainerState::Gone;
    container.gone_at = run_.kernel.now();
    std::erase(listed_, &container);
    journal_.add(container, "destroy");
  };
  const std::optional<Duration> drawn = container.ending.removal_time;
  const Duration takes = drawn ? *drawn : Duration{run_.draw(Choice::RemovalTime)};
  if (takes == 0s) return forget();
  run_.kernel.spawn(Kernel::world, forget, takes);
}

const Container* Supervisor::publisher_of(Address port) const {
  const auto found = std::ranges::find_if(listed_, [&](const Container* each) {
    return each->facts().has_process() && contains(each->facts().ports, port);
  });
  return found == listed_.end() ? nullptr : *found;
}

}  // namespace sandglass
