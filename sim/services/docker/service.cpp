#include "sim/services/service.hpp"

#include "sim/services/docker/docker.hpp"
#include "sim/services/injection.hpp"

namespace sandglass {
namespace docker_rows {
namespace {

using enum BackendTrait;

constexpr auto backends = std::to_array<BackendInfo>({
    {Backend::Docker,
     "docker",
     "Docker",
     "container",
     120s,
     {Managed, Remote, Ports, SharedDisk, KillsAfterGrace}},
});

// clang-format off
constexpr auto faults = std::to_array<Fault>({
    {Effect::BackendFailed,
     {Action::PortUnbindable, "port-unbindable", "the next container's port looks free, but cannot be bound",
      Profile::Hostile, {{KillsAfterGrace}}, {}, {Field::On, Field::Thread}},
     arm_fault, draw_nothing, tell_summary},

    {Effect::SandboxDied,
     {Action::ExitsEarly, "exits-early", "the next container exits before it is ready",
      Profile::Hostile, {{KillsAfterGrace}}, {}, {Field::On, Field::Thread, Field::For}},
     arm_fault, draw_nothing, tell_summary},
});
// clang-format on

void port_is_free(const BridgeCall& call) {
  const bool free = call.world.docker.port_is_free(call.address());
  call.answer().boolean(free);
}

void write_container(bridge::Writer& out, const ContainerView& view) {
  if (view.container == nullptr) {
    out.none();
    return;
  }
  constexpr auto states =
      std::to_array<std::string_view>({"created", "running", "paused", "exited", "removing"});
  const Container& container = *view.container;
  out.tuple(9).text(container.id).text(container.name).text(states.at(static_cast<size_t>(view.state)));
  out.integer(static_cast<int32_t>(view.record().address)).tuple(container.ports.size());
  for (const Address port : container.ports) out.integer(static_cast<int32_t>(port));
  out.duration(container.created.time_since_epoch());
  out.duration(view.last_run == nullptr ? forever : view.last_run->created.time_since_epoch());
  out.integer(view.state >= Container::State::Exited ? container.exit_code : 0).text(container.spec);
}

void reply(const BridgeCall& call, const Docker::Found& found) {
  write_container(call.reply_with(found.status), found.value);
}

void reply(const BridgeCall& call, const Docker::FoundMany& found) {
  bridge::Writer& out = call.reply_with(found.status).tuple(found.value.size());
  for (const ContainerView& view : found.value) write_container(out, view);
}

Docker& daemon(const BridgeCall& call) {
  return static_cast<Docker&>(call.world.docker);
}

void create(const BridgeCall& call) {
  Container wanted{{}, std::string{call.in.text()}, {}};
  for (size_t left = call.in.tuple(); left > 0; --left) wanted.ports.push_back(call.address());
  wanted.auto_remove = call.in.boolean();
  wanted.spec = call.in.text();
  wanted.image = call.in.text();
  const bool and_start = call.in.boolean();
  reply(call, daemon(call).create(std::move(wanted), and_start, call.in.duration()));
}

/// A call that takes a container, and a timeout.
template <auto Method>
void on_container(const BridgeCall& call) {
  const std::string_view target = call.in.text();
  reply(call, (daemon(call).*Method)(target, call.in.duration()));
}

/// The same, with an argument in between.
template <auto Method, auto Read>
void on_container_with(const BridgeCall& call) {
  const std::string_view target = call.in.text();
  const auto argument = (call.in.*Read)();
  reply(call, (daemon(call).*Method)(target, argument, call.in.duration()));
}

void inspect(const BridgeCall& call) {
  const auto targets = call.texts();
  reply(call, daemon(call).find_each(targets, call.in.duration()));
}

void edit_objects(const BridgeCall& call) {
  const std::string_view kind = call.in.text();
  const auto edit = static_cast<Docker::Edit>(call.in.integer());
  const std::string_view name = call.in.text();
  const std::string_view description = call.in.text();
  const auto objects = daemon(call).edit_objects(kind, edit, name, description, call.in.duration());
  bridge::Writer& out = call.reply_with(objects.status).tuple(objects.value.size());
  for (const auto& [key, value] : objects.value) out.tuple(2).text(key).text(value);
}

void end_main_process(const BridgeCall& call) {
  const std::string_view id = call.in.text();
  const int code = call.in.integer();
  daemon(call).exit(id, code, call.in.duration());
  call.answer().none();
}

void last_address(const BridgeCall& call) {
  call.answer().integer(static_cast<int32_t>(daemon(call).last_address_of(call.in.text())));
}

void address_behind(const BridgeCall& call) {
  call.answer().integer(static_cast<int32_t>(daemon(call).address_behind(call.address())));
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"port_is_free", port_is_free},
    {"docker_create", create},
    {"docker_start", on_container<&Docker::start>},
    {"docker_stop", on_container_with<&Docker::stop_within, &bridge::Reader::duration>},
    {"docker_kill", on_container<&Docker::kill>},
    {"docker_restart", on_container_with<&Docker::restart, &bridge::Reader::duration>},
    {"docker_remove", on_container_with<&Docker::remove, &bridge::Reader::boolean>},
    {"docker_pause", on_container_with<&Docker::set_paused, &bridge::Reader::boolean>},
    {"docker_wait", on_container<&Docker::wait>},
    {"docker_rename", on_container_with<&Docker::rename, &bridge::Reader::text>},
    {"docker_inspect", inspect},
    {"docker_list", [](const BridgeCall& call) { reply(call, daemon(call).find_all(call.in.duration())); }},
    {"docker_objects", edit_objects},
    {"docker_exit", end_main_process},
    {"docker_last_address", last_address},
    {"docker_address_behind", address_behind},
});

}  // namespace
}  // namespace docker_rows

extern constexpr ServiceInfo docker_service{
    docker_rows::backends, docker_rows::faults, docker_rows::operations,
    [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Docker>(world.run, world.fakes.get<Fleet>());
    }};

}  // namespace sandglass
