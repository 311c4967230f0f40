#include "sim/run/world.hpp"

#include "sim/services/service.hpp"

namespace sandglass {

World::World(RunContext& context, FakeCache& fake_cache)
    : run(context), cache(fake_cache), services(make_fakes()), fleet(fakes.get<Fleet>()) {}

Services World::make_fakes() {
  fakes.reserve(sandglass::services().size());
  for (const ServiceInfo* service : sandglass::services()) fakes.push_back(service->make_fake(*this));
  return {runtime,
          fakes.get<RedisApi>(),
          fakes.get<DockerApi>(),
          fakes.get<ProvisionerApi>(),
          fakes.get<MachineApi>(),
          fakes.get<SandboxApi>(),
          fakes.get<FileLockApi>(),
          &fakes};
}

}  // namespace sandglass
