#include "sim/services/provisioner/provisioner.hpp"

#include "sim/services/service_call.hpp"

namespace sandglass {
namespace {

/// Of the time that a Pod takes to come up, its server needs half.
Time started_at(const Incarnation& pod) {
  return pod.created + (pod.ready_at - pod.created) / 2;
}

}  // namespace

Answer<SandboxRecord> Provisioner::create(std::string_view sandbox_id, Duration timeout) {
  return call_backend(
      run_, "create", sandbox_id, timeout, [&](ServiceCall& /*service_call*/) -> Answer<SandboxRecord> {
        Objects& objects = objects_of(sandbox_id);
        const ThreadId thread = run_.current_thread();
        if (objects.node_port == Address::None) {
          // A terminating Pod makes the create a conflict, which the provisioner takes for
          // success.
          if (!has_pod(objects)) {
            Incarnation& pod = fleet_.create(sandbox_id, thread);
            objects = {Address::None, &pod, started_at(pod), std::nullopt, objects.cluster_address};
            probe(pod);
          }
          objects.node_port = address_for(objects);
          fleet_.expose(*objects.pod, objects.node_port);
        }
        note_consulted(run_);
        if (run_.armed.strike(Action::CreateTimesOut, run_.name(thread)) != nullptr)
          return {Status::TimedOut};
        return {Status::Ok, record(objects)};
      });
}

Answer<SandboxRecord> Provisioner::get(std::string_view sandbox_id, Duration timeout) {
  return call_backend(run_, "get", sandbox_id, timeout,
                      [&](ServiceCall& /*service_call*/) -> Answer<SandboxRecord> {
                        const Objects& objects = objects_of(sandbox_id);
                        if (objects.node_port == Address::None) return {Status::NotFound};
                        note_consulted(run_);
                        return {Status::Ok, record(objects)};
                      });
}

Answer<SandboxRecords> Provisioner::list(Duration timeout) {
  return call_backend(run_, "list", {}, timeout, [&](ServiceCall& /*service_call*/) {
    Answer<SandboxRecords> answer;
    fleet_.note_listed();
    for (const auto& [sandbox_id, objects] : objects_) {
      if (objects.node_port != Address::None) answer.value.push_back(record(objects));
    }
    return answer;
  });
}

Status Provisioner::destroy(std::string_view sandbox_id, Duration timeout) {
  const auto effect = [&](ServiceCall& call) -> BareAnswer {
    Objects& objects = objects_of(sandbox_id);
    if (objects.node_port == Address::None) {
      run_.recorder.record(event::StopMissed{});
      return {};
    }
    Incarnation& pod = *objects.pod;
    if (fleet_.stop_fails(pod)) return {Status::ServerError};
    const Step* slow = run_.armed.strike(Action::SlowStop, run_.name(pod.thread));
    const Duration delay = slow != nullptr ? *slow->takes : 0s;
    const Event sender = run_.recorder.origin(WithStack::Yes);
    const EventId sent = run_.recorder.record_as(sender, event::StopSent{pod.id});
    run_.kernel.spawn(
        Kernel::world, [this, &objects, sender, sent] { remove(objects, sender, sent); }, delay);
    const Duration timeout_left = call.time_left();
    run_.kernel.sleep(std::min(delay, timeout_left));
    return {delay <= timeout_left ? Status::Ok : Status::TimedOut};
  };
  const Status status = call_backend(run_, "delete", sandbox_id, timeout, effect).status;
  fleet_.note_answer_to_stop(objects_of(sandbox_id).pod, status);
  return status;
}

void Provisioner::restart(const Incarnation& dead) {
  Objects& objects = objects_of(dead.name);
  objects.pod = &fleet_.create(dead.name, dead.thread);
  probe(*objects.pod);
  fleet_.expose(*objects.pod, objects.node_port);
}

void Provisioner::probe(Incarnation& pod) {
  constexpr Duration first_probe = 5s;
  constexpr Duration third_liveness_probe = 30s;
  if (const Time given_up = started_at(pod) + third_liveness_probe; pod.ready_at > given_up) {
    const auto kill = [this, &pod] {
      if (!pod.alive) return;
      fleet_.end(pod, EndCause::Died);
      restart(pod);
    };
    run_.kernel.spawn(Kernel::world, kill, given_up - run_.kernel.now());
  }
  pod.ready_at = std::max(pod.ready_at, pod.created + first_probe);
}

Address Provisioner::address_for(Objects& objects) {
  if (run_.deployment.node_ports || objects.cluster_address == Address::None)
    objects.cluster_address = Address{next_node_port_++};
  return objects.cluster_address;
}

Provisioner::Objects& Provisioner::objects_of(std::string_view sandbox_id) {
  const auto found = objects_.find(sandbox_id);
  return found != objects_.end() ? found->second : objects_[std::string{sandbox_id}];
}

bool Provisioner::has_pod(const Objects& objects) const {
  return objects.pod != nullptr && (!objects.pod_gone_at || run_.kernel.now() < *objects.pod_gone_at);
}

SandboxRecord Provisioner::record(const Objects& objects) const {
  SandboxRecord found = objects.pod->record();
  if (!has_pod(objects)) {
    found.phase = "NotFound";
  } else if (!objects.pod->alive && !objects.pod_gone_at) {
    found.phase = "Failed";
  } else {
    found.phase = run_.kernel.now() < objects.pod_running_at ? "Pending" : "Running";
  }
  return found;
}

// A delete goes by sandbox id, so it removes whatever has that id when it lands.
void Provisioner::remove(Objects& objects, const Event& sender, EventId sent) {
  objects.node_port = Address::None;
  if (objects.pod_gone_at) return;
  Incarnation& pod = *objects.pod;
  const Duration grace{pod.alive ? run_.draw(pod.thread, Choice::StopTime) : 0};
  objects.pod_gone_at = run_.kernel.now() + grace;
  const bool same_pod = std::get<event::StopSent>(run_.trace[sent].what).incarnation == pod.id;
  fleet_.end(pod, EndCause::Stopped,
             same_pod ? sent : run_.recorder.record_as(sender, event::StopSent{pod.id}));
}

}  // namespace sandglass
