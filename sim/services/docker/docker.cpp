#include "sim/services/docker/docker.hpp"

#include "model/basics/names.hpp"
#include "sim/services/service_call.hpp"

namespace sandglass {
namespace {

using ContainerState = Container::State;

/// A container that publishes no port has an address past all ports.
constexpr int32_t first_private_address = 100'000;
constexpr int exit_code_of_kill = 137;
constexpr int exit_code_of_stop = 143;

Answer<SandboxRecords> as_records(const Docker::FoundMany& found, std::string_view name_part) {
  Answer<SandboxRecords> answer{found.status};
  answer.value.reserve(found.value.size());
  for (const ContainerView& view : found.value) {
    if (view.container->name.find(name_part) == std::string::npos) continue;
    // One that is being removed publishes no port.
    if (answer.value.emplace_back(view.record()); view.state != ContainerState::Running)
      answer.value.back().address = Address::None;
  }
  return answer;
}

}  // namespace

ContainerState Container::state(Time now) const {
  if (has_process(now)) return last_run->paused ? State::Paused : State::Running;
  if (removed || (auto_remove && last_run != nullptr)) return State::Removed;
  return last_run == nullptr ? State::Created : State::Exited;
}

SandboxRecord ContainerView::record() const {
  if (container == nullptr) return {};
  return {container->name, container->id, last_run == nullptr ? Address::None : last_run->address,
          container->created};
}

template <class Effect>
Docker::Found Docker::call_about(std::string_view operation, std::string_view target, Duration timeout,
                                 Effect effect) {
  return call_backend(run_, operation, target, timeout, [&](ServiceCall& call) -> Found {
    Container* container = find(target);
    if (container != nullptr) return {effect(*container, call), snapshot(*container)};
    if (contains(std::array<std::string_view, 3>{"stop", "kill", "rm"}, operation))
      run_.recorder.record(event::StopMissed{});
    return {Status::NotFound};
  });
}

bool Docker::port_is_free(Address port) {
  const bool free = run_.deployment.own_network || publisher_of(port) == nullptr;
  run_.recorder.call(Service::Backend, "bind", {}, free ? Status::Ok : Status::PortTaken,
                     static_cast<int64_t>(port));
  return free;
}

Answer<SandboxRecord> Docker::run(std::string_view name, Address port, Duration timeout) {
  const Found made = create({{}, std::string{name}, {port}}, true, timeout);
  return {made.status, made.value.record()};
}

Status Docker::stop(std::string_view target, Duration timeout) {
  return stop_within(target, forever, timeout).status;
}

Answer<SandboxRecords> Docker::inspect(std::span<const std::string_view> targets, Duration timeout) {
  return as_records(find_each(targets, timeout), {});
}

Answer<SandboxRecords> Docker::list(std::string_view name_part, Duration timeout) {
  Answer<SandboxRecords> running = as_records(find_all(timeout), name_part);
  std::erase_if(running.value, [](const SandboxRecord& each) { return each.address == Address::None; });
  return running;
}

Docker::Found Docker::create(Container wanted, bool and_start, Duration timeout) {
  return call_backend(
      run_, and_start ? "run" : "create", wanted.name, timeout, [&](ServiceCall& call) -> Found {
        if (const Container* other = find(wanted.name); other != nullptr && other->name == wanted.name) {
          return {Status::NameTaken, snapshot(*other)};
        }
        // With `--rm`, a container that cannot start leaves nothing behind.
        if (and_start && wanted.auto_remove && cannot_bind(wanted)) return {Status::PortTaken};

        Container& container = all_.emplace_back(wanted);
        container.id = to_hex(mix(0, all_.size() - 1)).substr(0, 12);
        if (container.name.empty()) container.name = "unnamed_" + container.id;
        container.created = run_.kernel.now();
        listed_.push_back(&container);
        return {and_start ? launch(container, call) : Status::Ok, snapshot(container)};
      });
}

Docker::Found Docker::start(std::string_view target, Duration timeout) {
  return call_about("start", target, timeout, [&](Container& container, const ServiceCall& call) {
    if (snapshot(container).state == ContainerState::Paused) return Status::CommandFailed;
    return has_process(container) ? Status::Ok : launch(container, call);
  });
}

Docker::Found Docker::stop_within(std::string_view target, Duration grace, Duration timeout) {
  const auto stop = [&](Container& container, const ServiceCall& call) {
    return halt(container, grace, call);
  };
  return as_stop(target, call_about("stop", target, timeout, stop));
}

Docker::Found Docker::kill(std::string_view target, Duration timeout) {
  const auto kill = [&](Container& container, const ServiceCall& call) {
    return has_process(container) ? halt(container, 0s, call) : Status::CommandFailed;
  };
  return as_stop(target, call_about("kill", target, timeout, kill));
}

Docker::Found Docker::restart(std::string_view target, Duration grace, Duration timeout) {
  return call_about("restart", target, timeout, [&](Container& container, const ServiceCall& call) {
    const bool auto_remove = std::exchange(container.auto_remove, false);
    const Status stopped = halt(container, grace, call, true);
    container.auto_remove = auto_remove;
    if (stopped != Status::Ok || has_process(container)) return stopped;
    return container.removed ? Status::NotFound : launch(container, call);
  });
}

Docker::Found Docker::remove(std::string_view target, bool force, Duration timeout) {
  const Found answer = call_about("rm", target, timeout, [&](Container& container, const ServiceCall& call) {
    if (has_process(container) && !force) return Status::CommandFailed;
    container.removed = true;
    const Status stopped = halt(container, 0s, call);
    container.removed = stopped != Status::ServerError;
    return stopped;
  });
  return force ? as_stop(target, answer) : answer;
}

Docker::Found Docker::as_stop(std::string_view target, Found answer) {
  if (const Container* container = answered(answer.status) ? nullptr : find(target))
    fleet_.note_answer_to_stop(container->last_run, answer.status);
  return answer;
}

Docker::Found Docker::set_paused(std::string_view target, bool paused, Duration timeout) {
  return call_about(
      paused ? "pause" : "unpause", target, timeout, [&](Container& container, const ServiceCall& /*call*/) {
        if (snapshot(container).state != (paused ? ContainerState::Running : ContainerState::Paused))
          return Status::CommandFailed;
        if (container.last_run->alive) fleet_.set_paused(*container.last_run, paused);
        return Status::Ok;
      });
}

Docker::Found Docker::wait(std::string_view target, Duration timeout) {
  return call_about("wait", target, timeout, [&](Container& container, const ServiceCall& call) {
    return !has_process(container) || fleet_.wait_for_end(*container.last_run, call.time_left())
               ? Status::Ok
               : Status::TimedOut;
  });
}

Docker::Found Docker::rename(std::string_view target, std::string_view name, Duration timeout) {
  return call_about("rename", target, timeout, [&](Container& container, const ServiceCall& /*call*/) {
    if (const Container* other = find(name); other != nullptr && other->name == name)
      return Status::NameTaken;
    container.name = name;
    return Status::Ok;
  });
}

Docker::FoundMany Docker::find_each(std::span<const std::string_view> targets, Duration timeout) {
  const std::string_view subject = targets.size() == 1 ? targets.front() : std::string_view{};
  return call_backend(run_, "inspect", subject, timeout, [&](ServiceCall& /*call*/) {
    FoundMany answer;
    answer.value.reserve(targets.size());
    for (const std::string_view target : targets) {
      if (const Container* container = find(target)) {
        answer.value.push_back(snapshot(*container));
        if (container->last_run != nullptr) fleet_.note_listed(container->last_run);
      } else {
        answer.status = Status::NotFound;
      }
    }
    if (answer.ok()) note_consulted(run_);
    return answer;
  });
}

Docker::FoundMany Docker::find_all(Duration timeout) {
  return call_backend(run_, "ps", {}, timeout, [&](ServiceCall& /*call*/) {
    find({});
    fleet_.note_listed();
    FoundMany answer;
    answer.value.reserve(listed_.size());
    for (auto container = listed_.rbegin(); container != listed_.rend(); ++container)
      answer.value.push_back(snapshot(**container));
    return answer;
  });
}

Answer<Docker::Objects> Docker::edit_objects(std::string_view kind, Edit edit, std::string_view name,
                                             std::string_view description, Duration timeout) {
  return call_backend(run_, kind, name, timeout, [&](ServiceCall& /*call*/) -> Answer<Objects> {
    Objects& objects = objects_[std::string{kind}];
    if (edit == Edit::Add && !objects.emplace(name, description).second) return {Status::NameTaken, objects};
    if (edit == Edit::Remove && objects.erase(std::string{name}) == 0) return {Status::NotFound, objects};
    return {Status::Ok, objects};
  });
}

void Docker::exit(std::string_view id, int code, Duration after) {
  Container* container = find(id);
  if (container == nullptr || !has_process(*container)) return;
  const auto end = [this, container, code, process = container->last_run] {
    if (!process->alive) return;
    container->exit_code = code;
    fleet_.end(*process, EndCause::Exited);
  };
  if (after == 0s) return end();
  run_.kernel.spawn(Kernel::world, end, after);
}

Address Docker::last_address_of(std::string_view target) const {
  const auto newest = std::find_if(all_.rbegin(), all_.rend(), [&](const Container& each) {
    return each.name == target || each.id == target;
  });
  return newest == all_.rend() ? Address::None : snapshot(*newest).record().address;
}

Address Docker::address_behind(Address port) const {
  const Container* publisher = publisher_of(port);
  return publisher == nullptr ? port : publisher->last_run->address;
}

Container* Docker::find(std::string_view target) {
  std::erase_if(listed_, [now = run_.kernel.now()](const Container* each) {
    return each->state(now) == ContainerState::Removed && now >= each->gone_at;
  });
  if (target.empty()) return nullptr;
  // Names share a long prefix, so their last letter tells most apart.
  auto found = std::ranges::find_if(listed_, [&](const Container* each) {
    return each->name.back() == target.back() && each->name == target;
  });
  if (found == listed_.end())
    found =
        std::ranges::find_if(listed_, [&](const Container* each) { return each->id.starts_with(target); });
  return found == listed_.end() ? nullptr : *found;
}

const Container* Docker::publisher_of(Address port) const {
  const auto found = std::ranges::find_if(
      listed_, [&](const Container* each) { return has_process(*each) && contains(each->ports, port); });
  return found == listed_.end() ? nullptr : *found;
}

bool Docker::cannot_bind(const Container& container) {
  return std::ranges::any_of(container.ports, [&](Address port) {
    return publisher_of(port) != nullptr ||
           run_.armed.strike(Action::PortUnbindable, run_.name(run_.current_thread())) != nullptr;
  });
}

Status Docker::launch(Container& container, const ServiceCall& call) {
  if (cannot_bind(container)) return Status::PortTaken;
  for (Address& port : container.ports) {
    while (port == Address::None || (publisher_of(port) != nullptr)) port = Address{next_port_++};
  }
  const bool serves = !container.ports.empty();
  // Its files last, so it stays its first conversation's, whoever starts it again.
  const ThreadId owner = container.last_run != nullptr ? container.last_run->thread : run_.current_thread();
  Incarnation& started =
      fleet_.create(container.name, owner, serves, container.image, container.last_run != nullptr);
  started.backend_id = container.id;
  started.labels = container.spec;
  container.last_run = &started;
  container.exits_at = container.gone_at = {};
  container.exit_code = exit_code_of_kill;  // unless it ends in some better way
  fleet_.expose(started,
                serves ? container.ports.front() : Address{first_private_address + started.id.value()});
  if (run_.armed.strike(Action::ExitsEarly, run_.name(started.last_user)) != nullptr) {
    const Duration lives = (started.ready_at - started.created) / 2;
    run_.kernel.spawn(
        Kernel::world, [this, &started] { fleet_.end(started, EndCause::Died); }, lives);
  }
  // With no server in it to be slow, a slow start is the daemon's.
  return serves ? Status::Ok : fleet_.wait_until_ready(started, call.time_left());
}

Status Docker::halt(Container& container, Duration grace, const ServiceCall& call, bool restarts) {
  if (!has_process(container)) return Status::Ok;
  Incarnation& running = *container.last_run;
  if (fleet_.stop_fails(running)) return Status::ServerError;
  if (grace > 0s) container.exit_code = exit_code_of_stop;
  if (running.alive) begin_stop(container, grace, restarts);
  if (!fleet_.wait_for_end(running, call.time_left())) return Status::TimedOut;
  const Duration left = container.exits_at - run_.kernel.now();
  if (left <= 0s) return Status::Ok;
  const bool in_time = left <= call.time_left();
  run_.kernel.sleep(std::min(left, call.time_left()));
  return in_time ? Status::Ok : Status::TimedOut;
}

void Docker::begin_stop(Container& container, Duration grace, bool restarts) {
  constexpr Duration default_grace = 10s;
  Incarnation& running = *container.last_run;
  const Duration whole = fleet_.stop_time(running, grace);
  const Duration signalled_for = std::min({whole, grace, default_grace});
  if (whole > default_grace)
    run_.assume("the Docker daemon is stuck, since it would kill a container after 10 s");
  const Duration refuses_for = signalled_for * (100 - run_.draw(running.thread, Choice::ServesFor)) / 100;
  const Time exits_at = run_.kernel.now() + whole;
  const Duration removal{container.auto_remove ? run_.draw(running.thread, Choice::RemovalTime) : 0};
  fleet_.stop(
      running, whole - refuses_for,
      [this, &container, id = running.id.value(), exits_at, removal] {
        container.exits_at = exits_at;
        container.gone_at = exits_at + removal;
        // A moment later, since the server has yet to end.
        const Time soonest = run_.kernel.now() + Duration{1};
        run_.recorder.beat({Beat::Kind::Exits, id}, std::max(soonest, exits_at));
        if (container.auto_remove)
          run_.recorder.beat({Beat::Kind::IsRemoved, id}, std::max(soonest, container.gone_at));
      },
      restarts);
}

}  // namespace sandglass
