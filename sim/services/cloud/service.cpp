#include "sim/services/service.hpp"

#include "sim/services/cloud/machines.hpp"
#include "sim/services/cloud/sdk_errors.hpp"
#include "sim/services/injection.hpp"

namespace sandglass {
namespace cloud_rows {
namespace {

using enum BackendTrait;
using enum Field;
using enum Profile;

void expire_early(const Injection& fault) {
  Incarnation* machine = fault.world.fleet.newest_of(fault.step.thread);
  if (machine == nullptr || machine->paused) return;
  fault.struck();
  fault.world.fakes.get<Machines>().expire(*machine);
}

// clang-format off
constexpr auto backends = std::to_array<BackendInfo>({
    {Backend::Cloud, "cloud", "cloud", "VM", 20s,
     {Managed, Remote, Hosted, Metered, AddressesAreIds, ReportsGone}},
    {Backend::Microvm, "microvm", "BoxLite", "box", 120s, {Managed, ReportsGone, SingleProcess}},
});

constexpr auto faults = std::to_array<Fault>({
    {Effect::SandboxDied,
     {Action::LifetimeReap, "lifetime-reap", "a sandbox's lifetime runs out early",
      Standard, {{Metered}}, {Thread}, {}},
     expire_early, draw_nothing,
     [](const Step& step, const BackendInfo& backend) {
       return FaultText{FaultText::Lane::Backend,
                        fmt::format("ends {}'s {}: its lifetime is over", step.thread, backend.unit)};
     }},

    {Effect::BackendFailed,
     {Action::QuotaExceeded, "quota-exceeded", "the account's quota is used up", Hostile, {{Metered}}, {For}, {}},
     arm_fault, draw_up_to_two_minutes, tell_summary},

    {Effect::BackendFailed,
     {Action::KeyRevoked, "key-revoked", "the cloud rejects the API key", Hostile, {{Metered}}, {For}, {}},
     arm_fault, draw_up_to_two_minutes, tell_summary},
});
// clang-format on

Credentials read_credentials(const BridgeCall& call) {
  return {std::string{call.in.text()}, std::string{call.in.text()}};
}

void identify(const BridgeCall& call) {
  const Credentials credentials = read_credentials(call);
  call.reply(call.world.machines.identify(credentials, call.in.duration()));
}

void create(const BridgeCall& call) {
  const Credentials credentials = read_credentials(call);
  const MachineSpec spec{call.in.text(), call.in.duration(), call.in.boolean(), call.in.text(),
                         static_cast<AtExpiry>(call.in.integer())};
  const auto machine = call.world.machines.create(credentials, spec, call.in.duration());
  call.reply_with(machine.status).integer(static_cast<int32_t>(machine.value));
}

void wait_until_ready(const BridgeCall& call) {
  const Address machine = call.address();
  call.reply(call.world.machines.wait_until_ready(machine, call.in.duration()));
}

void set_lifetime(const BridgeCall& call) {
  const Address machine = call.address();
  const Duration lifetime = call.in.duration();
  call.reply(call.world.machines.set_lifetime(machine, lifetime, call.in.duration()));
}

void extend_lifetime(const BridgeCall& call) {
  const Address machine = call.address();
  const Duration lifetime = call.in.duration();
  call.reply(call.world.machines.extend_lifetime(machine, lifetime, call.in.duration()));
}

Machines& cloud_of(const BridgeCall& call) {
  return static_cast<Machines&>(call.world.machines);
}

void pause(const BridgeCall& call) {
  const Address machine = call.address();
  call.reply(cloud_of(call).pause(machine, call.in.duration()));
}

void describe(const BridgeCall& call) {
  const Address machine = call.address();
  const auto [status, facts] = cloud_of(call).describe(machine, call.in.duration());
  bridge::Writer& out = call.reply_with(status).tuple(4).text(facts.record.phase).text(facts.record.labels);
  out.duration(facts.started.time_since_epoch()).duration(facts.ends.time_since_epoch());
}

void is_asleep(const BridgeCall& call) {
  const bool sleeps = cloud_of(call).is_asleep(call.address());
  call.answer().boolean(sleeps);
}

void terminate(const BridgeCall& call) {
  const Address machine = call.address();
  call.reply(call.world.machines.terminate(machine, call.in.duration()));
}

void list(const BridgeCall& call) {
  call.reply(call.world.machines.list(call.in.duration()));
}

void directory(const BridgeCall& call) {
  const Address directory = call.world.machines.directory(call.in.text());
  call.answer().integer(static_cast<int32_t>(directory));
}

void sdk_error(const BridgeCall& call) {
  const std::string_view surface = call.in.text();
  const auto status = call.named(Status::Unauthorized);
  const E2bSurface part = surface == "e2b-control"   ? E2bSurface::Control
                          : surface == "e2b-command" ? E2bSurface::Command
                                                     : E2bSurface::Transfer;
  const Failure error = surface == "tenki" ? tenki_error(status) : e2b_error(part, status);
  call.answer().tuple(2).text(error.type).text(error.message);
}

void longest_life(const BridgeCall& call) {
  call.answer().real(to_seconds(cloud_of(call).longest_life()));
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"machine_identify", identify},
    {"machine_create", create},
    {"machine_wait", wait_until_ready},
    {"machine_set_lifetime", set_lifetime},
    {"machine_extend_lifetime", extend_lifetime},
    {"machine_pause", pause},
    {"machine_describe", describe},
    {"machine_is_asleep", is_asleep},
    {"machine_terminate", terminate},
    {"machine_list", list},
    {"machine_longest_life", longest_life},
    {"directory", directory},
    {"sdk_error", sdk_error},
});

}  // namespace
}  // namespace cloud_rows

extern constexpr ServiceInfo cloud_service{cloud_rows::backends, cloud_rows::faults, cloud_rows::operations,
                                           [](World& world) -> std::unique_ptr<Fake> {
                                             return std::make_unique<Machines>(world.run,
                                                                               world.fakes.get<Fleet>());
                                           }};

}  // namespace sandglass
