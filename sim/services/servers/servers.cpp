#include "sim/services/servers/servers.hpp"

namespace sandglass {

ServiceCall& Servers::open_call(std::string_view operation, std::string_view subject, Duration timeout) {
  OpenCall open{
      {run_, Service::Backend, operation, subject, timeout}, std::string{operation}, std::string{subject}};
  return calls_.emplace(run_.kernel.current_task().value(), std::move(open)).first->second.call;
}

Status Servers::answer(Status status) {
  OpenCall open = std::move(calls_.extract(run_.kernel.current_task().value()).mapped());
  status = open.call.as_seen(status);
  run_.recorder.call(Service::Backend, open.operation, open.subject, status);
  return open.call.finish(status);
}

Duration Servers::await_crash(ProcessId process) {
  const std::pair entry{process, run_.kernel.current_task()};
  running_.push_back(entry);
  // With a timeout, since a wait with none would be taken for a hang.
  while (std::ranges::count(running_, entry) > 0) run_.kernel.park({.timeout = 24h});
  return down_for_.at(process.value());
}

void Servers::crash(ProcessId only, Duration down_for) {
  for (const auto& entry : std::vector{running_}) {
    if (only && entry.first != only) continue;
    std::erase(running_, entry);
    down_for_[entry.first.value()] = down_for;
    run_.kernel.kill(entry.first);
    run_.kernel.unpark(entry.second);
  }
}

}  // namespace sandglass
