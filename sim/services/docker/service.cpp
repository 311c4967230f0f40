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

void write_health(bridge::Writer& out, const ContainerFacts& facts) {
  constexpr auto words = std::to_array<std::string_view>({"none", "starting", "healthy", "unhealthy"});
  out.text(words.at(static_cast<size_t>(facts.health))).integer(facts.failing_streak);
  out.tuple(facts.probes.size());
  for (const auto& [at, exit_code] : facts.probes)
    out.tuple(2).duration(at.time_since_epoch()).integer(exit_code);
}

void write_container(bridge::Writer& out, const ContainerView& view) {
  if (view.container == nullptr) {
    out.none();
    return;
  }
  constexpr auto states = std::to_array<std::string_view>(
      {"created", "running", "paused", "restarting", "exited", "removing", "gone"});
  const Container& container = *view.container;
  const ContainerFacts& facts = *view.facts;
  out.tuple(20).text(container.id).text(facts.name).text(states.at(static_cast<size_t>(facts.state)));
  out.integer(static_cast<int32_t>(view.record().address)).tuple(facts.ports.size());
  for (const Address port : facts.ports) out.integer(static_cast<int32_t>(port));
  out.duration(container.created.time_since_epoch());
  out.duration(facts.last_run == nullptr ? forever : facts.last_run->created.time_since_epoch());
  out.duration(facts.finished ? facts.finished->time_since_epoch() : forever);
  out.integer(facts.exit_code).integer(facts.starts).integer(facts.exits).integer(facts.restart_count);
  out.text(facts.obstacle).boolean(facts.is_being_removed).boolean(view.is_unchanged);
  write_health(out, facts);
  out.tuple(facts.networks.size());
  for (const auto& [network, id] : facts.networks) out.tuple(2).text(network).text(id);
  out.text(container.wanted.spec);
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
  bridge::Reader& in = call.in;
  ContainerRequest wanted{std::string{in.text()}, {}};
  for (size_t left = in.tuple(); left > 0; --left) wanted.ports.push_back(call.address());
  wanted.auto_remove = in.boolean();
  wanted.spec = in.text();
  wanted.image = in.text();
  wanted.network = in.text();
  for (const std::string_view volume : call.texts()) wanted.volumes.emplace_back(volume);
  // Braces, unlike a call's arguments, are read in order.
  wanted.program = {in.integer(), in.boolean(), in.integer(), in.duration(), in.boolean()};
  wanted.policy = {static_cast<RestartPolicy::When>(in.integer()), in.integer()};
  if (in.tuple() > 0)
    wanted.check =
        HealthCheck{in.duration(), in.duration(), in.duration(), in.integer(), in.boolean(), in.boolean()};
  const bool and_start = in.boolean();
  reply(call, daemon(call).create(std::move(wanted), and_start, in.duration()));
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
  const auto argument = std::invoke(Read, call.in);
  reply(call, (daemon(call).*Method)(target, argument, call.in.duration()));
}

Docker::Stop read_stop(bridge::Reader& in) {
  Docker::Stop how{in.integer()};
  if (in.tuple() > 0) how.grace = in.duration();
  return how;
}

void set_connected(const BridgeCall& call) {
  const std::string_view target = call.in.text();
  const std::string_view network = call.in.text();
  const bool connected = call.in.boolean();
  reply(call, daemon(call).set_connected(target, network, connected, call.in.duration()));
}

void end_wait(const BridgeCall& call) {
  const std::string_view id = call.in.text();
  const int exits = call.in.integer();
  const auto condition = static_cast<Docker::Condition>(call.in.integer());
  reply(call, daemon(call).end_wait(id, exits, condition, call.in.duration()));
}

void inspect(const BridgeCall& call) {
  const auto targets = call.texts();
  reply(call, daemon(call).find_each(targets, call.in.duration()));
}

void edit_objects(const BridgeCall& call) {
  const auto kind = call.named(Docker::Kind::Image);
  const auto edit = static_cast<Docker::Edit>(call.in.integer());
  const std::string_view name = call.in.text();
  const std::string_view description = call.in.text();
  const auto objects = daemon(call).edit_objects(kind, edit, name, description, call.in.duration());
  bridge::Writer& out = call.reply_with(objects.status).tuple(objects.value.size());
  for (const auto& [key, object] : objects.value)
    out.tuple(4)
        .text(key)
        .text(object.id)
        .duration(object.created.time_since_epoch())
        .text(object.description);
}

void greet(const BridgeCall& call) {
  const std::string_view operation = call.in.text();
  const auto events = daemon(call).greet(operation, call.in.duration());
  call.reply_with(events.status).integer(static_cast<int32_t>(events.value));
}

/// Those from that number on. It waits for one, if there is none.
void next_events(const BridgeCall& call) {
  Journal& journal = daemon(call).journal();
  const auto first = static_cast<size_t>(call.in.integer());
  journal.wait_until([&] { return journal.entries().size() > first; }, call.in.duration());
  const auto entries = std::span{journal.entries()}.subspan(first);
  bridge::Writer& out = call.answer().tuple(entries.size());
  for (const Journal::Entry& entry : entries) {
    out.tuple(7).duration(entry.at.time_since_epoch()).text(entry.kind).text(entry.action).text(entry.name);
    const Container* container = entry.container;
    out.text(entry.detail).text(container != nullptr ? container->id : std::string_view{});
    out.text(container != nullptr ? container->wanted.spec : std::string_view{});
  }
}

/// Something that only the guest knows of a container, if that is still there. It takes no time.
template <auto Apply>
void tell(const BridgeCall& call) {
  if (Container* container = daemon(call).find(call.in.text())) Apply(daemon(call), *container, call.in);
  call.answer().none();
}

void plan_exit(Docker& docker, Container& container, bridge::Reader& in) {
  const int starts = in.integer();
  const int code = in.integer();
  if (container.facts().has_process() && container.facts().starts == starts)
    docker.supervisor().plan_exit(container, code, in.duration());
}

void set_check_result(Docker& /*docker*/, Container& container, bridge::Reader& in) {
  if (container.wanted.check) container.wanted.check->exit_code = in.integer();
}

void start_server(Docker& docker, Container& container, bridge::Reader& /*in*/) {
  docker.supervisor().start_server(container);
}

/// An event that only the guest knows of. With no name, it has its container's.
void note_event(const BridgeCall& call) {
  const Container* container = daemon(call).last_called(call.in.text());
  const std::string_view kind = call.in.text();
  const std::string_view action = call.in.text();
  std::string_view name = call.in.text();
  if (name.empty() && container != nullptr) name = container->facts().name;
  daemon(call).journal().add(kind, action, name, std::string{call.in.text()}, container);
  call.answer().none();
}

void peek(const BridgeCall& call) {
  const auto& listed = daemon(call).supervisor().listed();
  bridge::Writer& out = call.answer().tuple(listed.size());
  for (const Container* container : listed) write_container(out, ContainerView{*container});
}

void last_address(const BridgeCall& call) {
  const Container* container = daemon(call).last_called(call.in.text());
  const Address address = container == nullptr ? Address::None : ContainerView{*container}.record().address;
  call.answer().integer(static_cast<int32_t>(address));
}

/// Of the container that publishes the port; or None.
void address_behind(const BridgeCall& call) {
  const Container* publisher = daemon(call).supervisor().publisher_of(call.address());
  publisher == nullptr ? call.answer().none()
                       : call.answer().integer(static_cast<int32_t>(publisher->facts().last_run->address));
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"port_is_free", port_is_free},
    {"docker_create", create},
    {"docker_start", on_container<&Docker::start>},
    {"docker_stop", on_container_with<&Docker::stop_with, read_stop>},
    {"docker_kill", on_container_with<&Docker::kill, &bridge::Reader::integer>},
    {"docker_restart", on_container_with<&Docker::restart, read_stop>},
    {"docker_remove", on_container_with<&Docker::remove, &bridge::Reader::boolean>},
    {"docker_pause", on_container_with<&Docker::set_paused, &bridge::Reader::boolean>},
    {"docker_begin_wait", on_container<&Docker::begin_wait>},
    {"docker_end_wait", end_wait},
    {"docker_rename", on_container_with<&Docker::rename, &bridge::Reader::text>},
    {"docker_connect", set_connected},
    {"docker_inspect", inspect},
    {"docker_list", [](const BridgeCall& call) { reply(call, daemon(call).find_all(call.in.duration())); }},
    {"docker_objects", edit_objects},
    {"docker_greet", greet},
    {"docker_events", next_events},
    {"docker_exit", tell<plan_exit>},
    {"docker_start_server", tell<start_server>},
    {"docker_note", note_event},
    {"docker_check_result", tell<set_check_result>},
    {"docker_peek", peek},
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
