#include "providers/deer_flow/aio/wiring.hpp"

#include "providers/deer_flow/aio/offloader.hpp"

namespace sandglass::aio {
namespace {

AcquireMode mode_of(const AgentRun& run, Time now, bool async) {
  return {async, run.cancel_at < Time{forever} ? run.cancel_at - now : forever};
}

std::string as_tool_output(const Failure& failure, std::string_view doing) {
  if (failure.type == "SandboxNotFoundError") return "Error: " + failure.message;
  return fmt::format("Error: Unexpected error {}: {}: {}", doing, failure.type, failure.message);
}

}  // namespace

std::optional<Failure> Wiring::begin_run(const AgentRun& run) {
  return env_.loop.run(env_.runtime, run.async, [&] {
    states_[run.caller.value()].before = *run.saved_state;
    states_[run.caller.value()].saved = run.parent ? states_[run.parent.value()].saved : *run.saved_state;
    return std::optional<Failure>{};
  });
}

void Wiring::roll_back(const AgentRun& run) {
  *run.saved_state = states_[run.caller.value()].before;
}

Outcome<std::string> Wiring::call_tool(const AgentRun& run) {
  return env_.loop.run(env_.runtime, run.async, [&] { return wrap_tool_call(run); });
}

std::optional<Failure> Wiring::end_run(const AgentRun& run) {
  return env_.loop.run(env_.runtime, run.async, [&] { return after_agent(run); });
}

std::optional<Failure> Wiring::upload(const AgentRun& run) {
  return env_.loop.run(env_.runtime, true, [&] { return upload_files(run); });
}

Outcome<std::string> Wiring::wrap_tool_call(const AgentRun& run) {
  State& state = states_[run.caller.value()];
  // The tool's own copy of the state. A thread may still use it after the run is cancelled.
  const auto sandbox_id = std::make_shared<std::string>(state.saved);
  std::optional<std::string> output;
  if (run.async) {
    const Outcome<Handle> sandbox = ensure_sandbox(run, *sandbox_id, true);
    if (sandbox.failure && sandbox.failure->type == cancelled().type) return cancelled();
    output = sandbox.failure
                 ? as_tool_output(*sandbox.failure, "initializing sandbox")
                 : steps_of(run).run([this, run, sandbox_id] { return run_bash(run, *sandbox_id); });
  } else {
    output = run_bash(run, *sandbox_id);
  }
  if (!output) return cancelled();
  // The middleware saves only a first id.
  if (state.saved.empty() && !sandbox_id->empty()) {
    state.saved = *sandbox_id;
    if (!run.parent) *run.saved_state = state.saved;
  }
  return *output;
}

std::optional<Failure> Wiring::after_agent(const AgentRun& run) {
  const State& state = states_[run.caller.value()];
  const std::string sandbox_id = state.saved.empty() ? state.in_context : state.saved;
  if (sandbox_id.empty()) return std::nullopt;
  build(run.async);
  const auto release = [this, sandbox_id] {
    return reported(env_.runtime, Method::Release, [&] { return provider_.release(sandbox_id); });
  };
  return steps_of(run).run(release).value_or(cancelled());
}

std::optional<Failure> Wiring::upload_files(const AgentRun& run) {
  constexpr int steps_to_store_the_file = 4;
  Runtime& runtime = env_.runtime;
  Offloader steps{runtime, env_.loop, {.async = true}};
  steps.pass(1);
  build(true);
  Handle sandbox;
  if (!provider_.uses_thread_data_mounts()) {
    const auto acquired =
        reported(runtime, Method::Acquire, [&] { return provider_.acquire(run.tenant, {.async = true}); });
    if (acquired.failure) return acquired.failure;
    sandbox = get(acquired.value);
    if (!sandbox) return Failure{"HTTP 500", "Failed to acquire sandbox"};
  }
  steps.pass(steps_to_store_the_file);
  if (!sandbox) return std::nullopt;
  return *steps.run([&] { return reported(runtime, Method::Upload, [&] { return sandbox->upload(); }); });
}

std::optional<Failure> Wiring::build_provider() {
  return env_.loop.run(env_.runtime, true, [this] {
    build(true);
    return std::optional<Failure>{};
  });
}

void Wiring::handle_signal(std::string_view /*name*/) {
  env_.loop.run(env_.runtime, true, [this] {
    env_.loop.block_with(env_.runtime, [this] { run_exit_handlers(); });
    return true;
  });
}

void Wiring::run_exit_handlers() {
  if (built_.is_set() && !std::exchange(has_shut_down_, true)) provider_.shutdown();
}

// Upstream lets two threads each build a provider, and shuts the later one down. Here the second waits.
void Wiring::build(bool on_loop) {
  Runtime& runtime = env_.runtime;
  runtime.checkpoint();
  if (std::exchange(is_building_, true)) {
    built_.wait(runtime, {});
  } else if (on_loop) {
    env_.loop.block_with(runtime, [&] {
      runtime.context().holds_loop_since = runtime.now();
      provider_.start();
      runtime.context().holds_loop_since.reset();
    });
  } else {
    provider_.start();
  }
  built_.set(runtime);
}

Wiring::Handle Wiring::get(const std::string& sandbox_id) {
  Handle sandbox = provider_.get(sandbox_id);
  env_.runtime.got(sandbox != nullptr);
  return sandbox;
}

Outcome<Wiring::Handle> Wiring::ensure_sandbox(const AgentRun& run, std::string& sandbox_id, bool async) {
  Runtime& runtime = env_.runtime;
  build(async);
  // A run is counted as a user by its own acquire, so the id from an earlier one will not do.
  const bool must_acquire = env_.has(Fix::CountUsers) && states_[run.caller.value()].in_context.empty();
  Handle sandbox = sandbox_id.empty() || must_acquire ? nullptr : get(sandbox_id);
  if (!sandbox) {
    const auto acquired = reported(runtime, Method::Acquire, [&] {
      return provider_.acquire(run.tenant, mode_of(run, runtime.now(), async));
    });
    if (acquired.failure) return *acquired.failure;
    sandbox_id = acquired.value;
    sandbox = get(sandbox_id);
    if (!sandbox) return Failure{"SandboxNotFoundError", "Sandbox not found after acquisition"};
  }
  states_[run.caller.value()].in_context = sandbox_id;
  return sandbox;
}

std::string Wiring::run_bash(const AgentRun& run, std::string& sandbox_id) {
  const Outcome<Handle> sandbox = ensure_sandbox(run, sandbox_id, false);
  if (sandbox.failure) return as_tool_output(*sandbox.failure, "executing command");
  return reported(env_.runtime, Method::Execute, [&] { return sandbox.value->execute(); }).value;
}

Offloader Wiring::steps_of(const AgentRun& run) const {
  return {env_.runtime, env_.loop, mode_of(run, env_.runtime.now(), run.async)};
}

}  // namespace sandglass::aio
