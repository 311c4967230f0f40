#include "sim/services/docker/docker.hpp"

#include "model/basics/names.hpp"
#include "sim/services/service_call.hpp"

namespace sandglass {
namespace {

using enum ContainerFacts::State;
using Done = std::optional<Status>;

constexpr Duration lookup_time = 2ms;

Answer<SandboxRecords> as_records(const Docker::FoundMany& found, std::string_view name_part) {
  Answer<SandboxRecords> answer{found.status};
  answer.value.reserve(found.value.size());
  for (const ContainerView& view : found.value) {
    if (view.facts->name.find(name_part) == std::string::npos) continue;
    // One that is being removed publishes no port.
    if (answer.value.emplace_back(view.record()); view.facts->state != Running)
      answer.value.back().address = Address::None;
  }
  return answer;
}

Status ok_if(bool is_in_time) {
  return is_in_time ? Status::Ok : Status::TimedOut;
}

}  // namespace

template <class Effect>
Docker::Found Docker::call_about(std::string_view operation, std::string_view target, Duration timeout,
                                 Effect effect) {
  const Container* when_sent = operation == "rm" ? find(target) : nullptr;
  return call_backend(run_, operation, target, timeout, [&](ServiceCall& call) -> Found {
    Container* container = find(target);
    if (container == nullptr) {
      if (contains(std::array<std::string_view, 3>{"stop", "kill", "rm"}, operation))
        run_.recorder.record(event::StopMissed{});
      // The daemon looks a container up a moment before it sees whether another removal is under way.
      if (when_sent != nullptr && when_sent->facts().state == Gone &&
          run_.kernel.now() - when_sent->gone_at < lookup_time)
        return {Status::Ok, ContainerView{*when_sent}};
      return {Status::NotFound};
    }
    const Done done = effect(*container, call);
    Found found{done.value_or(Status::Ok), ContainerView{*container}};
    found.value.is_unchanged = !done;
    return found;
  });
}

bool Docker::port_is_free(Address port) {
  const bool free = run_.deployment.own_network || supervisor_.publisher_of(port) == nullptr;
  run_.recorder.call(Service::Backend, "bind", {}, free ? Status::Ok : Status::PortTaken,
                     static_cast<int64_t>(port));
  return free;
}

Answer<SandboxRecord> Docker::run(std::string_view name, Address port, Duration timeout) {
  const Found made = create({std::string{name}, {port}}, true, timeout);
  return {made.status, made.value.record()};
}

Status Docker::stop(std::string_view target, Duration timeout) {
  return stop_with(target, {}, timeout).status;
}

Answer<SandboxRecords> Docker::inspect(std::span<const std::string_view> targets, Duration timeout) {
  return as_records(find_each(targets, timeout), {});
}

Answer<SandboxRecords> Docker::list(std::string_view name_part, Duration timeout) {
  Answer<SandboxRecords> running = as_records(find_all(timeout), name_part);
  std::erase_if(running.value, [](const SandboxRecord& each) { return each.address == Address::None; });
  return running;
}

Docker::Found Docker::create(ContainerRequest wanted, bool and_start, Duration timeout) {
  const std::string name = wanted.name;
  return call_backend(run_, and_start ? "run" : "create", name, timeout, [&](ServiceCall& call) -> Found {
    if (const Container* other = find(name); other != nullptr && other->facts().name == name)
      return {Status::NameTaken, ContainerView{*other}};
    Container& container = supervisor_.create(std::move(wanted));
    const Status status = and_start ? start_for(container, supervisor_.start(container), call) : Status::Ok;
    return {status, ContainerView{container}};
  });
}

Docker::Found Docker::rename(std::string_view target, std::string_view name, Duration timeout) {
  ContainerView holder;
  Found answer = call_about("rename", target, timeout, [&](Container& container, auto& /*call*/) -> Done {
    if (container.facts().name == name) return {};
    if (const Container* other = find(name); other != nullptr && other->facts().name == name) {
      holder = ContainerView{*other};
      return Status::NameTaken;
    }
    journal_.add(container, "rename", "/" + std::exchange(container.edit().name, std::string{name}));
    return Status::Ok;
  });
  if (answer.status == Status::NameTaken) answer.value = holder;
  return answer;
}

Docker::Found Docker::start(std::string_view target, Duration timeout) {
  return call_about("start", target, timeout, [&](Container& container, const ServiceCall& call) -> Done {
    const ContainerFacts& facts = container.facts();
    if (facts.state == Paused || facts.state == Removing) return Status::CommandFailed;
    return facts.is_running() ? Done{} : start_for(container, supervisor_.start(container), call);
  });
}

Status Docker::start_for(Container& container, Status launched, const ServiceCall& call) {
  const ContainerRequest& wanted = container.wanted;
  if (launched != Status::Ok || !wanted.ports.empty() || (wanted.check && wanted.check->needs_ready))
    return launched;
  // With no server in it to be slow, a slow start is the daemon's.
  return fleet_.wait_until_ready(*container.facts().last_run, call.time_left());
}

Docker::Found Docker::stop_with(std::string_view target, Stop how, Duration timeout) {
  const auto stop = [&](Container& container, const ServiceCall& call) -> Done {
    if (!container.facts().is_running()) return {};
    if (fails_to_stop(container)) return Status::ServerError;
    return halt(container, how, call);
  };
  return as_stop(target, call_about("stop", target, timeout, stop));
}

Docker::Found Docker::restart(std::string_view target, Stop how, Duration timeout) {
  return call_about("restart", target, timeout, [&](Container& container, const ServiceCall& call) -> Done {
    if (fails_to_stop(container)) return Status::ServerError;
    container.is_to_restart = true;
    if (container.facts().is_running() && halt(container, how, call) != Status::Ok) return Status::TimedOut;
    return start_for(container, supervisor_.finish_restart(container), call);
  });
}

Docker::Found Docker::kill(std::string_view target, int signal, Duration timeout) {
  const auto kill = [&](Container& container, const ServiceCall& call) -> Done {
    if (!container.facts().is_running()) return Status::CommandFailed;
    if (signal != signal_kill) {
      supervisor_.signal(container, signal, forever);
      return Status::Ok;
    }
    return fails_to_stop(container) ? Status::ServerError : halt(container, {signal, 0s}, call);
  };
  const Found answer = call_about("kill", target, timeout, kill);
  return signal == signal_kill ? as_stop(target, answer) : answer;
}

Docker::Found Docker::remove(std::string_view target, bool force, Duration timeout) {
  const auto remove = [&](Container& container, const ServiceCall& call) -> Done {
    if (container.facts().is_being_removed || (container.facts().is_running() && !force))
      return Status::CommandFailed;
    if (fails_to_stop(container)) return Status::ServerError;
    supervisor_.remove(container);
    return ok_if(journal_.wait_until([&] { return container.facts().state == Gone; }, call.time_left()));
  };
  const Found answer = call_about("rm", target, timeout, remove);
  return force ? as_stop(target, answer) : answer;
}

bool Docker::fails_to_stop(const Container& container) {
  return container.facts().has_process() && fleet_.stop_fails(*container.facts().last_run);
}

Status Docker::halt(Container& container, Stop how, const ServiceCall& call) {
  const Program& program = container.wanted.program;
  const int own_signal = program.stop_signal != 0 ? program.stop_signal : signal_term;
  const int signal = how.signal != 0 ? how.signal : own_signal;
  const int exits = container.facts().exits;
  if (how.signal != signal_kill) ++container.ending.stops;
  container.ending.stays_down = true;
  supervisor_.signal(container, signal,
                     signal == signal_kill ? 0s : how.grace.value_or(program.stop_timeout));
  const auto has_ended = [&] { return container.facts().exits > exits || !container.facts().is_running(); };
  return ok_if(journal_.wait_until(has_ended, call.time_left()));
}

Docker::Found Docker::as_stop(std::string_view target, Found answer) {
  if (const Container* container = answered(answer.status) ? nullptr : find(target))
    fleet_.note_answer_to_stop(container->facts().last_run, answer.status);
  return answer;
}

Docker::Found Docker::set_paused(std::string_view target, bool paused, Duration timeout) {
  return call_about(paused ? "pause" : "unpause", target, timeout, [&](Container& container, auto& /*call*/) {
    if (container.facts().state != (paused ? Running : Paused)) return Status::CommandFailed;
    supervisor_.set_paused(container, paused);
    return Status::Ok;
  });
}

Docker::Found Docker::set_connected(std::string_view target, std::string_view network, bool connected,
                                    Duration timeout) {
  return call_about("network", target, timeout, [&](Container& container, auto& /*call*/) {
    const bool is_live = container.facts().has_process();
    const auto* found = connected ? objects_.network_to_join(network) : objects_.find(Kind::Network, network);
    if (found == nullptr && is_live) return Status::NotFound;
    const std::string name{found != nullptr ? found->first : network};
    auto& networks = container.edit().networks;
    const auto place = std::ranges::find(networks, name, &ContainerFacts::Attachment::network);
    if (place == networks.end()) {
      const bool is_private = !networks.empty() && (name == "none" || networks.front().network == "none");
      if (!connected || (found != nullptr && is_private)) return Status::CommandFailed;
      networks.push_back({name, is_live ? found->second.id : ""});
    } else if (!connected) {
      networks.erase(place);
    } else if (is_live) {
      return Status::CommandFailed;
    }
    if (found != nullptr && (is_live || !connected))
      journal_.add("network", connected ? "connect" : "disconnect", name, found->second.id, &container);
    return Status::Ok;
  });
}

Docker::Found Docker::begin_wait(std::string_view target, Duration timeout) {
  return call_about("wait", target, timeout, [](Container& /*container*/, auto& /*call*/) { return Done{}; });
}

Docker::Found Docker::end_wait(std::string_view id, int exits_before, Condition condition, Duration timeout) {
  const Container& container = *last_called(id);
  const auto holds = [&] {
    const ContainerFacts& facts = container.facts();
    if (facts.state == Gone || condition == Condition::Removed) return facts.state == Gone;
    return facts.exits > exits_before || (condition == Condition::NotRunning && !facts.is_running());
  };
  const Status status = ok_if(journal_.wait_until(holds, timeout));
  run_.note_wait();
  return {status, ContainerView{container}};
}

Docker::FoundMany Docker::find_each(std::span<const std::string_view> targets, Duration timeout) {
  const std::string_view subject = targets.size() == 1 ? targets.front() : std::string_view{};
  return call_backend(run_, "inspect", subject, timeout, [&](ServiceCall& /*call*/) {
    FoundMany answer;
    answer.value.reserve(targets.size());
    for (const std::string_view target : targets) {
      if (const Container* container = find(target)) {
        answer.value.emplace_back(*container);
        if (container->facts().last_run != nullptr) fleet_.note_listed(container->facts().last_run);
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
    fleet_.note_listed();
    const std::vector<Container*>& listed = supervisor_.listed();
    FoundMany answer;
    answer.value.reserve(listed.size());
    for (auto each = listed.rbegin(); each != listed.rend(); ++each) answer.value.emplace_back(**each);
    return answer;
  });
}

Answer<DockerObjects::ByName> Docker::edit_objects(Kind kind, Edit edit, std::string_view name,
                                                   std::string_view description, Duration timeout) {
  const auto change = [&] {
    if (edit == Edit::None) return Status::Ok;
    if (edit == Edit::Add) return objects_.add(kind, name, description) ? Status::Ok : Status::NameTaken;
    const auto* found = objects_.find(kind, name);
    if (found == nullptr) return Status::NotFound;
    if (is_in_use(kind, found->first)) return Status::CommandFailed;
    objects_.remove(kind, found->first);
    return Status::Ok;
  };
  return call_backend(run_, name_of(kind), name, timeout, [&](ServiceCall& /*call*/) {
    const Status status = change();
    return Answer<DockerObjects::ByName>{status, objects_.all(kind)};
  });
}

bool Docker::is_in_use(Kind kind, std::string_view name) const {
  return std::ranges::any_of(supervisor_.listed(), [&](const Container* each) {
    if (kind == Kind::Volume) return contains(each->wanted.volumes, name);
    const auto is_it = [&](const ContainerFacts::Attachment& attached) { return attached.network == name; };
    return kind == Kind::Network && each->facts().has_process() &&
           std::ranges::any_of(each->facts().networks, is_it);
  });
}

Answer<size_t> Docker::greet(std::string_view operation, Duration timeout) {
  return call_backend(run_, operation, {}, timeout, [&](ServiceCall& /*call*/) {
    return Answer<size_t>{Status::Ok, journal_.entries().size()};
  });
}

Container* Docker::find(std::string_view target) {
  if (target.empty()) return nullptr;
  const std::vector<Container*>& listed = supervisor_.listed();
  // Names share a long prefix, so their last letter tells most apart.
  auto found = std::ranges::find_if(listed, [&](const Container* each) {
    return each->facts().name.back() == target.back() && each->facts().name == target;
  });
  if (found == listed.end())
    found = std::ranges::find_if(listed, [&](const Container* each) { return each->id.starts_with(target); });
  return found == listed.end() ? nullptr : *found;
}

const Container* Docker::last_called(std::string_view target) const {
  const auto& all = supervisor_.all();
  const auto newest = std::find_if(all.rbegin(), all.rend(), [&](const Container& each) {
    return each.facts().name == target || each.id == target;
  });
  return newest == all.rend() ? nullptr : &*newest;
}

}  // namespace sandglass
