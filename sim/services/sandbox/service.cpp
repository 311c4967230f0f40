#include "sim/services/service.hpp"

#include "sim/services/injection.hpp"
#include "sim/services/sandbox/sandboxes.hpp"

namespace sandglass {
namespace sandbox_rows {
namespace {

using enum Field;
using enum Profile;

constexpr Needs has_server{.backend = {BackendTrait::Ports}, .is_any_backend_for_adapters = true};

// clang-format off
constexpr auto faults = std::to_array<Fault>({
    {Effect::SandboxFailed,
     {Action::StreamBreaks, "stream-breaks", "the next download breaks in mid-stream",
      Hostile, {{}, {Trait::Downloads}}, {}, {On, Thread}},
     arm_fault, draw_nothing, tell_summary},

    {Effect::SandboxFailed,
     {Action::MkdirFails, "mkdir-fails", "the next set-up command in a sandbox fails",
      Standard, {{BackendTrait::Managed}, {Trait::RunsSetUp}}, {}, {On, Thread}},
     arm_fault, draw_nothing, tell_summary},

    {Effect::SandboxFailed,
     {Action::SetUpHangs, "set-up-hangs", "the next set-up command in a sandbox never ends",
      Hostile, {{BackendTrait::Managed}, {Trait::RunsSetUp}}, {}, {On, Thread}},
     arm_fault, draw_nothing, tell_summary},

    {Effect::SandboxFailed,
     {Action::SandboxErrors, "sandbox-errors", "a sandbox's server answers the next request with HTTP 500",
      Hostile, has_server, {}, {On, Thread, For}},
     arm_fault, draw_nothing, tell_summary},

    {Effect::SandboxFailed,
     {Action::ConnectionDrops, "connection-drops", "a sandbox's server drops the next request's connection",
      Hostile, has_server, {}, {On, Thread, For}},
     arm_fault, draw_nothing, tell_summary},

    {Effect::SandboxFailed,
     {Action::SessionLost, "session-lost", "a sandbox's server has lost the next command's shell session",
      Hostile, {{BackendTrait::Ports}}, {}, {On, Thread, For}},
     arm_fault, draw_nothing, tell_summary},
});
// clang-format on

void open_client(const BridgeCall& call) {
  const ClientId client = call.world.sandboxes.open_client(call.address());
  call.answer().integer(client.value());
}

void close_client(const BridgeCall& call) {
  call.world.sandboxes.close_client(call.id<ClientId>());
  call.answer().none();
}

Sandboxes& fake_of(const BridgeCall& call) {
  return static_cast<Sandboxes&>(call.world.sandboxes);
}

template <auto Method>
void send(const BridgeCall& call) {
  const auto request = call.named(Request::List);
  const Address address = call.address();
  call.reply((fake_of(call).*Method)(request, address, call.in.duration()));
}

void run_in_shell(const BridgeCall& call) {
  const Address address = call.address();
  const auto session = static_cast<Sandboxes::Session>(call.in.integer());
  const Duration timeout = call.in.duration();
  call.reply(fake_of(call).run_in_session(address, session, timeout, call.in.boolean()));
}

void listener_at(const BridgeCall& call) {
  const Incarnation* sandbox = fake_of(call).listener_at(call.address());
  sandbox == nullptr ? call.answer().none() : call.answer().integer(sandbox->id.value());
}

void wait_for_end(const BridgeCall& call) {
  fake_of(call).wait_for_end(call.id<IncarnationId>());
  call.answer().none();
}

void was_cut_short(const BridgeCall& call) {
  call.answer().boolean(fake_of(call).was_cut_short());
}

void note_assumed(const BridgeCall& call) {
  fake_of(call).note_assumed(call.in.text());
  call.answer().none();
}

void last_reached(const BridgeCall& call) {
  const Incarnation& sandbox = fake_of(call).last_reached();
  call.answer().tuple(3).integer(sandbox.id.value()).text(sandbox.backend_id).text(sandbox.labels);
}

void keep_running(const BridgeCall& call) {
  const auto sandbox = call.id<IncarnationId>();
  call.reply(fake_of(call).keep_running(sandbox, call.in.duration()));
}

void note_seen(const BridgeCall& call) {
  const auto sandbox = call.id<IncarnationId>();
  const auto writer = call.id<CallerId>();
  const std::string_view path = call.in.text();
  fake_of(call).note_seen(sandbox, writer, path, call.in.boolean());
  call.answer().none();
}

void note_mount(const BridgeCall& call) {
  const auto sandbox = call.id<IncarnationId>();
  fake_of(call).note_mount(sandbox, call.in.text());
  call.answer().none();
}

void open_download(const BridgeCall& call) {
  const Address address = call.address();
  const auto stream = call.world.sandboxes.open_download(address, call.in.duration());
  call.reply_with(stream.status)
      .tuple(2)
      .integer(stream.value.source.value())
      .real(static_cast<double>(stream.value.size));
}

void read_chunk(const BridgeCall& call) {
  SandboxApi::Stream stream{call.id<IncarnationId>(), static_cast<int64_t>(call.in.real()),
                            call.in.integer()};
  const auto chunk = call.world.sandboxes.read_chunk(stream);
  call.reply_with(chunk.status)
      .tuple(2)
      .integer(chunk.value.byte)
      .integer(static_cast<int32_t>(chunk.value.count));
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"open_client", open_client},
    {"close_client", close_client},
    {"request", send<&Sandboxes::request>},
    {"relay", send<&Sandboxes::relay>},
    {"execute", send<&Sandboxes::execute>},
    {"miss", send<&Sandboxes::miss>},
    {"run_in_shell", run_in_shell},
    {"listener_at", listener_at},
    {"wait_for_end", wait_for_end},
    {"was_cut_short", was_cut_short},
    {"note_assumed", note_assumed},
    {"last_reached", last_reached},
    {"user", [](const BridgeCall& call) { call.answer().text(fake_of(call).tenant().user_id); }},
    {"keep_running", keep_running},
    {"note_seen", note_seen},
    {"note_mount", note_mount},
    {"open_download", open_download},
    {"read_chunk", read_chunk},
});

}  // namespace
}  // namespace sandbox_rows

extern constexpr ServiceInfo sandbox_service{
    {}, sandbox_rows::faults, sandbox_rows::operations, [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Sandboxes>(world.run, world.fakes.get<Fleet>());
    }};

}  // namespace sandglass
