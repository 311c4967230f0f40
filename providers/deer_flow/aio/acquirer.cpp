#include "providers/deer_flow/aio/acquirer.hpp"

#include <algorithm>

#include "model/basics/hash.hpp"
#include "providers/deer_flow/aio/offloader.hpp"

namespace sandglass::aio {
namespace {

constexpr size_t id_length = 16;
constexpr Duration readiness_timeout = 60s;

Outcome<bool> or_cancelled(std::optional<Outcome<bool>> result) {
  return result ? std::move(*result) : cancelled();
}

/// Whether the acquire ends here, one way or the other.
bool decided(const Outcome<bool>& outcome) {
  return outcome.value || outcome.failure;
}

}  // namespace

Outcome<std::string> Acquirer::acquire(const Tenant& tenant, AcquireMode mode) {
  Runtime& runtime = env_.runtime;
  const Frame frame{runtime, mode.async ? "acquire_async" : "acquire"};
  Offloader steps{runtime, env_.loop, mode};
  env_.critical_section();
  Thread& thread = thread_of(tenant);
  const auto lock = [&runtime, &thread] {
    thread.lock.lock(runtime);
    return true;
  };
  if (!steps.run(lock, executor_hop, [&runtime, &thread] { thread.lock.unlock(runtime); }))
    return cancelled();
  ++thread.slot.acquiring;
  users_.join(thread.slot);
  const Outcome<bool> outcome = from_cache_or_backend(thread, steps);
  if (outcome.failure) users_.leave(thread.slot);
  --thread.slot.acquiring;
  thread.lock.unlock(runtime);
  if (outcome.failure) return *outcome.failure;
  return thread.slot.id;
}

Acquirer::Thread& Acquirer::thread_of(const Tenant& tenant) {
  if (const auto known = threads_.find(&tenant); known != threads_.end()) return known->second;
  const std::string id = sha256_hex(tenant.user_id + ":" + tenant.thread_id).substr(0, id_length);
  Thread thread{tenant, pool_.slot(id), fmt::format("{}/{}/{}.lock", tenant.user_id, tenant.thread_id, id)};
  return threads_.emplace(&tenant, std::move(thread)).first->second;
}

Outcome<bool> Acquirer::from_cache_or_backend(Thread& thread, Offloader& steps) {
  const Frame frame{env_.runtime, steps.async() ? "_acquire_internal_async" : "_acquire_internal"};
  if (!steps.pass(1)) return cancelled();
  auto outcome =
      or_cancelled(steps.run([this, &thread] { return handover_.reuse(thread.slot, thread.tenant); }));
  if (decided(outcome)) return outcome;

  env_.critical_section();
  if (auto collision = pool_.active_collision(thread.slot, thread.tenant)) return *collision;
  outcome =
      or_cancelled(steps.run([this, &thread] { return handover_.reclaim(thread.slot, thread.tenant); }));
  return decided(outcome) ? outcome : under_file_lock(thread, steps);
}

Outcome<bool> Acquirer::under_file_lock(Thread& thread, Offloader& steps) {
  const Frame frame{env_.runtime,
                    steps.async() ? "_discover_or_create_with_lock_async" : "_discover_or_create_with_lock"};
  if (!steps.pass(2)) return cancelled();
  FileLockApi& locks = env_.services.file_locks;
  const uint64_t file = ++files_opened_;
  const auto unlock = [&locks, file] {
    locks.unlock(file);
    return true;
  };

  const auto closed = std::make_shared<bool>(false);
  const auto lock = [&runtime = env_.runtime, &locks, &thread, file, closed, unlock] {
    const Frame locking{runtime, "_lock_file_exclusive"};
    locks.lock(thread.lock_path, file, true);
    // A cancelled coroutine closes the file under this thread, which then cannot keep the lock.
    return *closed ? unlock() : true;
  };
  const auto close = [closed, unlock] {
    *closed = true;
    return unlock();
  };

  if (!steps.run(lock)) {
    steps.run(close);
    return cancelled();
  }
  Outcome<bool> outcome = discover_or_create(thread, steps);
  return steps.run(unlock) && steps.run(close) ? outcome : cancelled();
}

Outcome<bool> Acquirer::discover_or_create(Thread& thread, Offloader& steps) {
  auto outcome = or_cancelled(steps.run([this, &thread] {
    const Frame frame{env_.runtime, "_recheck_cached_sandbox"};
    auto reused = handover_.reuse(thread.slot, thread.tenant);
    return decided(reused) ? reused : handover_.reclaim(thread.slot, thread.tenant);
  }));
  if (decided(outcome)) return outcome;

  const auto discovered = steps.run([this, &thread] { return backend_.discover(thread.slot); });
  if (!discovered) return cancelled();
  if (!*discovered) return create(thread, steps);
  return or_cancelled(steps.run([this, &thread, info = **discovered] {
    return handover_.register_discovered(thread.slot, thread.tenant, info);
  }));
}

Outcome<bool> Acquirer::create(Thread& thread, Offloader& steps) {
  const Frame frame{env_.runtime, steps.async() ? "_create_sandbox_async" : "_create_sandbox"};
  if (!steps.pass(3)) return cancelled();
  env_.log("INFO", "Adding thread mounts for thread {}: ...", thread.tenant.thread_id);
  env_.critical_section();
  const bool full = std::ssize(pool_.active()) + std::ssize(pool_.warm()) >= env_.settings.replicas;
  const auto evict = [this] {
    teardown_.evict_oldest_warm();
    return true;
  };
  if (full && env_.has(Guard::ReplicaEviction) && !steps.run(evict)) return cancelled();

  const auto created = steps.run([this, &thread] { return backend_.create(thread.slot); });
  if (!created) return cancelled();
  if (created->failure) return *created->failure;
  const SandboxInfo info = created->value;

  const auto ready = wait_until_ready(info.address, steps);
  if (!ready) return cancelled();
  if (*ready) {
    return or_cancelled(steps.run(
        [this, &thread, info] { return handover_.register_created(thread.slot, thread.tenant, info); }));
  }
  return or_cancelled(steps.run([this, &thread, info]() -> Outcome<bool> {
    teardown_.destroy_unready(thread.slot, info);
    return Failure{"RuntimeError",
                   fmt::format("Sandbox {} failed to become ready within timeout", thread.slot.id)};
  }));
}

std::optional<bool> Acquirer::wait_until_ready(Address address, Offloader& steps) {
  if (!steps.async()) return wait_for_sandbox_ready(env_, address, readiness_timeout);
  Runtime& runtime = env_.runtime;
  const Frame frame{runtime, "wait_for_sandbox_ready_async"};
  const Time deadline = runtime.now() + readiness_timeout;
  while (runtime.now() < deadline) {
    const auto poll = [&sandboxes = env_.services.sandboxes, address,
                       timeout = std::min(poll_timeout, deadline - runtime.now())] {
      return sandboxes.request(Request::Probe, address, timeout);
    };
    const auto status = steps.run(poll, 0s);
    if (!status) return std::nullopt;
    if (*status == Status::Ok) return true;
    if (runtime.now() < deadline && !steps.sleep(std::min(poll_period, deadline - runtime.now())))
      return std::nullopt;
  }
  return false;
}

}  // namespace sandglass::aio
