#include "sim/services/service.hpp"

#include "sim/run/world.hpp"
#include "sim/services/docker/docker.hpp"

namespace sandglass {
namespace docker_rows {
namespace {

using enum BackendTrait;

constexpr auto backends = std::to_array<BackendInfo>({
    {Backend::Docker, "docker", "Docker", "container", 120s, {Managed, Remote, Ports, SharedDisk}},
});

void port_is_free(const BridgeCall& call) {
  const bool free = call.world.docker.port_is_free(call.address());
  call.answer().boolean(free);
}

void run(const BridgeCall& call) {
  const std::string_view name = call.in.text();
  const Address port = call.address();
  call.reply(call.world.docker.run(name, port, call.in.duration()));
}

void stop(const BridgeCall& call) {
  const std::string_view target = call.in.text();
  call.reply(call.world.docker.stop(target, call.in.duration()));
}

void inspect(const BridgeCall& call) {
  const auto targets = call.texts();
  call.reply(call.world.docker.inspect(targets, call.in.duration()));
}

void list(const BridgeCall& call) {
  const std::string_view name_part = call.in.text();
  call.reply(call.world.docker.list(name_part, call.in.duration()));
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"port_is_free", port_is_free},
    {"docker_run", run},
    {"docker_stop", stop},
    {"docker_inspect", inspect},
    {"docker_list", list},
});

}  // namespace
}  // namespace docker_rows

extern constexpr ServiceInfo docker_service{
    docker_rows::backends, {}, docker_rows::operations, [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Docker>(world.run, world.fakes.get<Fleet>());
    }};

}  // namespace sandglass
