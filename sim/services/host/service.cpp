#include "sim/services/service.hpp"

#include "model/basics/hash.hpp"
#include "sim/run/world.hpp"
#include "sim/services/host/faults.hpp"
#include "sim/services/host/file_locks.hpp"

// The machine that a gateway runs on: its process, threads, clock and files.
namespace sandglass {
namespace host_rows {
namespace {

constexpr auto backends =
    std::to_array<BackendInfo>({{Backend::Host, "host", "host", "directory", 120s, {}}});

void fail(const BridgeCall& call) {
  throw RunFailure(std::string{call.in.text()});
}

void spin(const BridgeCall& call) {
  throw Spin(std::string{call.in.text()});
}

void need_real(const BridgeCall& call) {
  const std::string why{call.in.text()};
  throw NeedsRealPackage(why, std::string{call.in.text()});
}

void sleep(const BridgeCall& call) {
  const Duration duration = call.in.duration();
  call.world.runtime.sleep(duration, call.in.boolean());
  call.answer().none();
}

void park(const BridgeCall& call) {
  const Wait wait{call.in.duration(), call.in.boolean(), call.id<TaskId>(),
                  call.in.boolean() ? "a lock" : "another thread"};
  const bool woken = call.world.runtime.park(wait);
  call.answer().boolean(woken);
}

/// The running task is an event loop, and waits for work. With a timeout of zero it only gives its work a
/// turn.
void idle(const BridgeCall& call) {
  Runtime& runtime = call.world.runtime;
  const Duration timeout = call.in.duration();
  runtime.context().holds_loop_since.reset();
  const bool woken = timeout > 0s && runtime.park({timeout, true, {}, "another thread"});
  if (call.in.boolean()) runtime.context().holds_loop_since = runtime.now();
  call.answer().boolean(woken);
}

void method_began(const BridgeCall& call) {
  call.world.runtime.method_began(static_cast<Method>(call.in.integer()));
  call.answer().none();
}

void method_ended(const BridgeCall& call) {
  const auto method = static_cast<Method>(call.in.integer());
  const std::string_view error_type = call.in.text();
  call.world.runtime.method_ended(method, error_type, call.in.text());
  call.answer().none();
}

void got(const BridgeCall& call) {
  call.world.runtime.got(call.in.boolean());
  call.answer().none();
}

void note(const BridgeCall& call) {
  static_cast<GatewayRuntime&>(call.world.runtime).run().note(call.in.text());
  call.answer().none();
}

/// Whether code that has no async form is called on the event loop, and not on a thread.
void blocks_loop(const BridgeCall& call) {
  RunContext& run = static_cast<GatewayRuntime&>(call.world.runtime).run();
  const bool blocks = run.draw(Choice::BlocksLoop) != 0;
  if (blocks) run.assume("a tool that has no async form is called on the event loop, and not on a thread");
  call.answer().boolean(blocks);
}

/// Whether the caller's conversation comes from a chat channel, and not from a user who has signed in.
void from_channel(const BridgeCall& call) {
  RunContext& run = static_cast<GatewayRuntime&>(call.world.runtime).run();
  const bool is_from_channel = run.draw(run.current_thread(), Choice::FromChannel) != 0;
  call.answer().boolean(is_from_channel);
}

void broke_rule(const BridgeCall& call) {
  RunContext& run = static_cast<GatewayRuntime&>(call.world.runtime).run();
  const std::string rule{call.in.text()};
  const std::string code{call.in.text()};
  const std::string message{call.in.text()};
  run.recorder.record_aside(event::AssertFailed{}, WithStack::Yes);
  run.trace.broken_rules.push_back({rule, std::string{run.trace.name(run.kernel.context().gateway)}, code,
                                    message, EventId{run.trace.events.size() - 1}, false});
  call.answer().none();
}

void unpark(const BridgeCall& call) {
  for (size_t left = call.in.tuple(); left > 0; --left) call.world.runtime.unpark(call.id<TaskId>());
  call.answer().none();
}

void preempt(const BridgeCall& call) {
  call.world.runtime.preempt();
  call.answer().none();
}

void entered(const BridgeCall& call) {
  call.world.runtime.entered(call.in.text());
  call.answer().none();
}

void unique(const BridgeCall& call) {
  call.answer().text(to_hex(call.world.runtime.unique_bits()));
}

void log(const BridgeCall& call) {
  const std::string_view level = call.in.text();
  call.world.runtime.log(level, call.in.text());
  call.answer().none();
}

void thread_died(const BridgeCall& call) {
  const std::string_view name = call.in.text();
  call.world.runtime.thread_died(name, call.in.text());
  call.answer().none();
}

void declare(const BridgeCall& call) {
  Declared& declared = static_cast<GatewayRuntime&>(call.world.runtime).run().trace.declared;
  declared.pooled = call.in.boolean() || declared.pooled;
  if (!call.in.none()) {
    const auto patterns = call.texts();
    declared.lease_keys.emplace(patterns.begin(), patterns.end());
  }
  if (!call.in.none()) declared.teardown_mark = call.in.text();
  declared.single_tenant = call.in.boolean();
  declared.never_stops = call.in.boolean();
  declared.has_get = call.in.boolean();
  declared.hard_cap = static_cast<HardCap>(call.in.integer());
  call.answer().none();
}

void lock_file(const BridgeCall& call) {
  const std::string_view path = call.in.text();
  const auto file = static_cast<uint64_t>(call.in.integer());
  const bool locked = call.world.file_locks.lock(path, file, call.in.boolean());
  call.answer().boolean(locked);
}

void unlock_file(const BridgeCall& call) {
  call.world.file_locks.unlock(static_cast<uint64_t>(call.in.integer()));
  call.answer().none();
}

/// The running task's gateway; and for each gateway, how many of its lives have ended.
void lives_ended(const BridgeCall& call) {
  RunContext& run = static_cast<GatewayRuntime&>(call.world.runtime).run();
  bridge::Writer& out = call.answer().tuple(2).integer(run.kernel.context().gateway.value());
  out.tuple(run.trace.gateways.size());
  for (size_t gateway = 0; gateway < run.trace.gateways.size(); ++gateway)
    out.integer(static_cast<FileLocks&>(call.world.file_locks).lives_ended(GatewayId{gateway}));
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"fail", fail},
    {"spin", spin},
    {"need_real", need_real},
    {"sleep", sleep},
    {"park", park},
    {"idle", idle},
    {"method_began", method_began},
    {"method_ended", method_ended},
    {"got", got},
    {"note", note},
    {"blocks_loop", blocks_loop},
    {"from_channel", from_channel},
    {"broke_rule", broke_rule},
    {"unpark", unpark},
    {"preempt", preempt},
    {"entered", entered},
    {"unique", unique},
    {"log", log},
    {"thread_died", thread_died},
    {"declare", declare},
    {"lock_file", lock_file},
    {"unlock_file", unlock_file},
    {"lives_ended", lives_ended},
});

}  // namespace
}  // namespace host_rows

extern constexpr ServiceInfo host_service{host_rows::backends, host_faults, host_rows::operations,
                                          [](World& world) -> std::unique_ptr<Fake> {
                                            return std::make_unique<FileLocks>(world.run, world.runtime);
                                          }};

}  // namespace sandglass
