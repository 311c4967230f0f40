#include "sim/services/service.hpp"

#include "model/catalog/adapter_outline.hpp"
#include "sim/services/injection.hpp"
#include "sim/services/servers/origin.hpp"
#include "sim/services/servers/servers.hpp"

namespace sandglass {
namespace server_rows {
namespace {

bool has_server(const Scenario& scenario) {
  return scenario.provider->has(Trait::Adapter) ? adapter_outline().has_servers : has_cluster(scenario);
}

void crash(const Injection& fault) {
  if (!has_server(fault.world.run.scenario))
    throw RunFailure(
        "server-crashes needs a server: one of an adapter's `servers`, or the checkout's provisioner");
  auto& servers = fault.world.fakes.get<Servers>();
  if (!servers.has_any()) return;
  fault.struck();
  servers.crash({}, *fault.step.lasts);
  fault.world.run.kernel.sleep(*fault.step.lasts);
}

// clang-format off
constexpr auto faults = std::to_array<Fault>({
    {Effect::BackendFailed,
     {Action::ServerCrashes, "server-crashes", "the project's own server crashes, and is started again",
      Profile::Standard, {{BackendTrait::Managed}}, {Field::For}, {}},
     crash, [](FaultDraw& draw) { draw.step.lasts = draw.rng.spread(1s, draw.hostile ? 2min : 10s); },
     tell_summary, has_server},
});
// clang-format on

GatewayRuntime& runtime_of(const BridgeCall& call) {
  return static_cast<GatewayRuntime&>(call.world.runtime);
}

Servers& servers_of(const BridgeCall& call) {
  return call.world.get<Servers>();
}

void open_call(const BridgeCall& call) {
  const std::string_view operation = call.in.text();
  const std::string_view subject = call.in.text();
  const Duration left = servers_of(call).open_call(operation, subject, call.in.duration()).time_left();
  call.answer().duration(left > forever / 2 ? forever : left);
}

void await_crash(const BridgeCall& call) {
  const Duration down_for = servers_of(call).await_crash(call.id<ProcessId>());
  call.answer().duration(down_for);
}

void crash_process(const BridgeCall& call) {
  const auto process = call.id<ProcessId>();
  servers_of(call).crash(process, call.in.duration());
  call.answer().none();
}

void has_fault_struck(const BridgeCall& call) {
  const auto is_fault = [](const Event& event) { return event.as<event::FaultStruck>() != nullptr; };
  call.answer().boolean(std::ranges::any_of(runtime_of(call).run().trace.events, is_fault));
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"new_process",
     [](const BridgeCall& call) { call.answer().integer(runtime_of(call).new_outside_process().value()); }},
    {"crash_process", crash_process},
    {"origin",
     [](const BridgeCall& call) { call.answer().integer(origin_of(call.world.runtime.context())); }},
    {"open_call", open_call},
    {"answer_call",
     [](const BridgeCall& call) { call.reply(servers_of(call).answer(call.named(Status::Unauthorized))); }},
    {"await_crash", await_crash},
    {"has_fault_struck", has_fault_struck},
});

}  // namespace
}  // namespace server_rows

extern constexpr ServiceInfo servers_service{
    {}, server_rows::faults, server_rows::operations, [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Servers>(world.run);
    }};

}  // namespace sandglass
