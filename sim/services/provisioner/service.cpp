#include "sim/services/service.hpp"

#include "sim/run/world.hpp"
#include "sim/services/provisioner/provisioner.hpp"

namespace sandglass {
namespace provisioner_rows {
namespace {

using enum BackendTrait;

constexpr auto backends = std::to_array<BackendInfo>({
    {Backend::Provisioner, "provisioner", "Kubernetes", "Pod", 15s, {Managed, Remote, Hosted, Ports}},
});

void create(const BridgeCall& call) {
  const std::string_view sandbox_id = call.in.text();
  call.reply(call.world.provisioner.create(sandbox_id, call.in.duration()));
}

void get(const BridgeCall& call) {
  const std::string_view sandbox_id = call.in.text();
  call.reply(call.world.provisioner.get(sandbox_id, call.in.duration()));
}

void list(const BridgeCall& call) {
  call.reply(call.world.provisioner.list(call.in.duration()));
}

void destroy(const BridgeCall& call) {
  const std::string_view sandbox_id = call.in.text();
  call.reply(call.world.provisioner.destroy(sandbox_id, call.in.duration()));
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"pod_create", create},
    {"pod_get", get},
    {"pod_list", list},
    {"pod_destroy", destroy},
});

}  // namespace
}  // namespace provisioner_rows

extern constexpr ServiceInfo provisioner_service{
    provisioner_rows::backends, {}, provisioner_rows::operations, [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Provisioner>(world.run, world.fakes.get<Fleet>());
    }};

}  // namespace sandglass
