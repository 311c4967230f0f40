#include "sim/services/cloud/machines.hpp"

#include <fmt/core.h>

#include "model/basics/errors.hpp"
#include "sim/services/service_call.hpp"

namespace sandglass {
namespace {

constexpr Duration least_life_after_waking = 5min;

}  // namespace

template <class Effect>
Status Machines::call_about(std::string_view operation, Address machine, Duration timeout, Effect effect) {
  const size_t index = static_cast<size_t>(machine) - 1;
  const std::string_view name =
      index < lifetimes_.size() ? fleet_[IncarnationId{index}].name : std::string_view{};
  const auto checked = [&](ServiceCall& call) -> BareAnswer {
    if (key_revoked()) return {Status::Unauthorized};
    Incarnation* alive = fleet_.at(machine);
    return {alive == nullptr ? Status::Gone : effect(*alive, call)};
  };
  return call_backend(run_, operation, name, timeout, checked).status;
}

Status Machines::identify(const Credentials& credentials, Duration timeout) {
  const auto effect = [&](ServiceCall& /*service_call*/) { return BareAnswer{authenticate(credentials)}; };
  return call_backend(run_, "identify", {}, timeout, effect).status;
}

Answer<Address> Machines::create(const Credentials& credentials, const MachineSpec& spec, Duration timeout) {
  return call_backend(run_, "create", spec.name, timeout, [&](ServiceCall& call) -> Answer<Address> {
    if (const Status status = authenticate(credentials); status != Status::Ok) return {status};
    if (run_.armed.strike(Action::QuotaExceeded) != nullptr) return {Status::QuotaExceeded};
    if (!is_cloud() && fleet_.named(spec.name) != nullptr) return {Status::NameTaken};
    Incarnation& machine = start(spec.name);
    machine.labels = spec.labels;
    life_of(machine).first = spec.lifetime;
    life_of(machine).at_expiry = spec.at_expiry;
    if (spec.at_expiry == AtExpiry::PauseUntilUsed) {
      const Duration lifetime = spec.lifetime > 0s ? std::max(spec.lifetime, least_life_after_waking) : 0s;
      machine.wake = [this, &machine, lifetime](Duration left) { return resume(machine, lifetime, left); };
    }
    if (spec.wait_until_ready && is_cloud()) listed_once_ready_.insert(machine.address);
    if (spec.lifetime > 0s) limit_lifetime(machine, spec.lifetime);
    if (run_.armed.strike(Action::CreateTimesOut, run_.name(machine.thread)) != nullptr) {
      return {Status::TimedOut};
    }
    return {spec.wait_until_ready ? await_ready(machine, call) : Status::Ok, machine.address};
  });
}

Status Machines::wait_until_ready(Address machine, Duration timeout) {
  return call_about("wait", machine, timeout,
                    [&](Incarnation& alive, const ServiceCall& call) { return await_ready(alive, call); });
}

Status Machines::set_lifetime(Address machine, Duration lifetime, Duration timeout) {
  return call_about("set-lifetime", machine, timeout,
                    [&](Incarnation& alive, const ServiceCall& /*service_call*/) {
                      if (run_.kernel.now() < life_of(alive).saved) return Status::NameTaken;
                      if (alive.paused) return Status::Gone;
                      limit_lifetime(alive, lifetime);
                      return Status::Ok;
                    });
}

Status Machines::extend_lifetime(Address machine, Duration lifetime, Duration timeout) {
  return call_about("connect", machine, timeout, [&](Incarnation& alive, const ServiceCall& call) {
    const Lifetime& life = life_of(alive);
    if (!alive.paused && lifetime > 0s && run_.kernel.now() + lifetime > life.ends)
      limit_lifetime(alive, lifetime);
    return resume(alive, lifetime > 0s ? lifetime : life.first, call.time_left());
  });
}

Status Machines::pause(Address machine, Duration timeout) {
  const Status status =
      call_about("pause", machine, timeout, [&](Incarnation& alive, const ServiceCall& call) {
        const Lifetime& life = life_of(alive);
        if (alive.paused || killed_.contains(machine)) return Status::NameTaken;
        if (fleet_.stop_fails(alive)) return Status::ServerError;
        put_to_sleep(alive, false);
        const Duration saving = life.saved - run_.kernel.now();
        const Duration timeout_left = call.time_left();
        run_.kernel.sleep(std::min(saving, timeout_left));
        return saving <= timeout_left ? Status::Ok : Status::TimedOut;
      });
  if (const Incarnation* alive = fleet_.at(machine);
      alive != nullptr && !alive->paused && status >= Status::ServerError)
    run_.recorder.record_aside(event::StopFailed{alive->id, true}, WithStack::Yes);
  return status;
}

Answer<Machines::Facts> Machines::describe(Address machine, Duration timeout) {
  Facts facts;
  const Status status =
      call_about("describe", machine, timeout, [&](Incarnation& alive, const ServiceCall& /*service_call*/) {
        facts = {record_of(alive), life_of(alive).started, life_of(alive).ends};
        return killed_.contains(machine) ? Status::Gone : Status::Ok;
      });
  return {status, facts};
}

bool Machines::is_asleep(Address machine) const {
  const Incarnation* alive = fleet_.at(machine);
  return alive != nullptr && run_.kernel.now() < alive->asleep_until;
}

void Machines::expire(Incarnation& machine) {
  if (life_of(machine).at_expiry == AtExpiry::Stop || killed_.contains(machine.address)) {
    fleet_.end(machine, EndCause::Lifetime);
  } else {
    put_to_sleep(machine, true);
  }
}

Status Machines::terminate(Address machine, Duration timeout) {
  const Status status =
      call_about("terminate", machine, timeout, [&](Incarnation& alive, const ServiceCall& call) {
        life_of(alive);
        if (fleet_.stop_fails(alive)) return Status::ServerError;
        if (is_cloud()) {
          killed_.insert(alive.address);
          const Step* slow = run_.armed.strike(Action::SlowStop, run_.name(alive.thread));
          fleet_.stop(alive, slow != nullptr ? *slow->takes : 0s);
        } else {
          fleet_.stop(alive, fleet_.stop_time(alive));
        }
        return fleet_.wait_for_end(alive, call.time_left()) ? Status::Ok : Status::TimedOut;
      });
  if (status == Status::Gone) run_.recorder.record(event::StopMissed{});
  fleet_.note_answer_to_stop(fleet_.at(machine), status);
  return status;
}

Answer<SandboxRecords> Machines::list(Duration timeout) {
  return call_backend(run_, "list", {}, timeout, [&](ServiceCall& /*service_call*/) {
    Answer<SandboxRecords> answer;
    if (key_revoked()) return Answer<SandboxRecords>{Status::Unauthorized};
    for (const Incarnation* machine : fleet_.alive()) {
      if (killed_.contains(machine->address)) continue;
      if (machine->ready_at <= run_.kernel.now() || !listed_once_ready_.contains(machine->address))
        answer.value.push_back(record_of(*machine));
    }
    return answer;
  });
}

// A local runtime's machines are children of the process that made them.
void Machines::gateway_ended(GatewayId gateway) {
  if (!info(run_.scenario.backend).has(BackendTrait::SingleProcess)) return;
  if (!info(run_.scenario.backend).has(BackendTrait::Managed)) return;
  for (Incarnation* machine : std::vector{fleet_.alive()}) {
    if (machine->made_on == gateway) fleet_.end(*machine, EndCause::Exited);
  }
}

Address Machines::directory(std::string_view name) {
  if (const Incarnation* existing = fleet_.named(name)) return existing->address;
  Incarnation& made = start(name);
  made.ready_at = made.created;
  return made.address;
}

Status Machines::authenticate(const Credentials& credentials) {
  if (!is_cloud()) return Status::Ok;
  if (credentials.endpoint == unreachable_endpoint) return Status::Refused;
  const bool accepted = credentials.api_key == valid_api_key && credentials.endpoint != wrong_endpoint;
  return accepted && !key_revoked() ? Status::Ok : Status::Unauthorized;
}

bool Machines::key_revoked() {
  return run_.armed.strike(Action::KeyRevoked) != nullptr;
}

Incarnation& Machines::start(std::string_view name) {
  const size_t number = lifetimes_.size() + 1;
  lifetimes_.emplace_back().started = run_.kernel.now();
  Incarnation& machine =
      fleet_.create(name.empty() ? fmt::format("sandbox-{}", number) : name, run_.current_thread());
  fleet_.expose(machine, Address{static_cast<int32_t>(number)});
  return machine;
}

Machines::Lifetime& Machines::life_of(const Incarnation& machine) {
  if (machine.id.index() >= lifetimes_.size())
    throw RunFailure("not modelled: a cloud's call that manages a container; use Docker's own");
  return lifetimes_[machine.id.index()];
}

SandboxRecord Machines::record_of(const Incarnation& machine) const {
  SandboxRecord record = machine.record();
  record.phase = run_.kernel.now() < machine.asleep_until ? "paused" : "running";
  return record;
}

void Machines::put_to_sleep(Incarnation& machine, bool has_expired) {
  fleet_.put_to_sleep(machine, has_expired);
  listed_once_ready_.erase(machine.address);
  life_of(machine).ends = run_.kernel.now();
  life_of(machine).saved = run_.kernel.now() + fleet_.stop_time(machine);
}

Status Machines::resume(Incarnation& machine, Duration lifetime, Duration timeout) {
  const Time deadline = run_.kernel.now() + timeout;
  Lifetime& life = life_of(machine);
  // Others may pause or resume it during each wait.
  while (run_.kernel.now() < machine.asleep_until) {
    if (machine.paused && life.saved <= run_.kernel.now()) {
      if (killed_.contains(machine.address)) return Status::Gone;
      if (run_.armed.strike(Action::QuotaExceeded) != nullptr) return Status::QuotaExceeded;
      life.started = run_.kernel.now();
      machine.asleep_until = machine.ready_at = life.started + fleet_.start_time(machine.last_user);
      fleet_.set_paused(machine, false);
      life.ends = Time{forever};
      if (lifetime > 0s) limit_lifetime(machine, lifetime);
      if (run_.armed.strike(Action::CreateTimesOut, run_.name(machine.last_user)) != nullptr)
        return Status::TimedOut;
    }
    const Time next = machine.paused ? life.saved : machine.asleep_until;
    if (fleet_.wait_for_end(machine, std::max(std::min(next, deadline) - run_.kernel.now(), Duration{0})))
      return Status::Gone;
    if (next > deadline) return Status::TimedOut;
  }
  return Status::Ok;
}

void Machines::limit_lifetime(Incarnation& machine, Duration lifetime) {
  Lifetime& limit = life_of(machine);
  limit.ends = run_.kernel.now() + lifetime;
  if (const Duration longest = run_.deployment.longest_life; longest > 0s)
    limit.ends = std::min(limit.ends, limit.started + longest);
  if (limit.reaper) {
    run_.kernel.unpark(limit.reaper);
    return;
  }
  limit.reaper = run_.kernel.spawn(Kernel::world, [this, &machine, &limit] {
    while (machine.alive) {
      if (machine.paused || limit.ends == Time{forever}) {
        fleet_.wait_for_end(machine, forever);
      } else if (run_.kernel.now() < limit.ends) {
        fleet_.wait_for_end(machine, limit.ends - run_.kernel.now());
      } else {
        expire(machine);
      }
    }
  });
}

Status Machines::await_ready(Incarnation& machine, const ServiceCall& call) {
  const Duration boot = std::max(machine.ready_at - run_.kernel.now(), Duration{0});
  const Duration timeout_left = call.time_left();
  if (fleet_.wait_for_end(machine, std::min(boot, timeout_left))) return Status::Gone;
  return boot <= timeout_left ? Status::Ok : Status::TimedOut;
}

}  // namespace sandglass
