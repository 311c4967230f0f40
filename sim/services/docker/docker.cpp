#include "sim/services/docker/docker.hpp"

#include "sim/services/service_call.hpp"

namespace sandglass {

bool Docker::port_is_free(Address port) {
  const bool free = fleet_.at(port) == nullptr;
  run_.recorder.call(Service::Backend, "bind", {}, free ? Status::Ok : Status::PortTaken,
                     static_cast<int64_t>(port));
  return free;
}

Answer<SandboxRecord> Docker::run(std::string_view name, Address port, Duration timeout) {
  return call_backend(run_, "run", name, timeout,
                      [&](ServiceCall& /*service_call*/) -> Answer<SandboxRecord> {
                        if (const Incarnation* other = fleet_.named(name))
                          return {Status::NameTaken, other->record()};
                        if (fleet_.at(port) != nullptr) return {Status::PortTaken};
                        Incarnation& container = fleet_.create(name, run_.current_thread());
                        container.backend_id = to_hex(mix(0, container.id.index())).substr(0, 12);
                        fleet_.expose(container, port);
                        return {Status::Ok, container.record()};
                      });
}

Status Docker::stop(std::string_view target, Duration timeout) {
  const auto effect = [&](ServiceCall& call) -> BareAnswer {
    Incarnation* container = fleet_.named(target);
    if (container == nullptr) {
      run_.recorder.record(event::StopMissed{});
      return {Status::NotFound};
    }
    if (fleet_.stop_fails(*container)) return {Status::ServerError};
    fleet_.stop(*container, fleet_.stop_time(*container));
    return {fleet_.wait_for_end(*container, call.time_left()) ? Status::Ok : Status::TimedOut};
  };
  return call_backend(run_, "stop", target, timeout, effect).status;
}

Answer<SandboxRecords> Docker::inspect(std::span<const std::string_view> targets, Duration timeout) {
  const std::string_view subject = targets.size() == 1 ? targets.front() : std::string_view{};
  return call_backend(run_, "inspect", subject, timeout, [&](ServiceCall& /*service_call*/) {
    Answer<SandboxRecords> answer;
    answer.value.reserve(targets.size());
    for (const std::string_view target : targets) {
      if (const Incarnation* container = fleet_.named(target)) {
        answer.value.push_back(container->record());
      } else {
        answer.status = Status::NotFound;
      }
    }
    if (answer.ok()) note_consulted(run_);
    return answer;
  });
}

Answer<SandboxRecords> Docker::list(std::string_view name_part, Duration timeout) {
  return call_backend(run_, "ps", {}, timeout, [&](ServiceCall& /*service_call*/) {
    Answer<SandboxRecords> answer;
    const auto& alive = fleet_.alive();
    answer.value.reserve(alive.size());
    // Docker lists the newest first.
    for (auto container = alive.rbegin(); container != alive.rend(); ++container) {
      if ((*container)->name.find(name_part) != std::string::npos)
        answer.value.push_back((*container)->record());
    }
    return answer;
  });
}

}  // namespace sandglass
