#pragma once

#include "sim/gateway_runtime.hpp"
#include "sim/world/docker.hpp"
#include "sim/world/file_locks.hpp"
#include "sim/world/machines.hpp"
#include "sim/world/provisioner.hpp"
#include "sim/world/redis.hpp"
#include "sim/world/sandboxes.hpp"

namespace sandglass {

/// The fakes of one run.
struct World {
  World(Stage& run_stage, LuaEngine& lua) : stage(run_stage), redis(stage, lua) {}

  Stage& stage;
  Redis redis;
  GatewayRuntime runtime{stage};
  Fleet fleet{stage};
  Docker docker{stage, fleet};
  Provisioner provisioner{stage, fleet};
  Machines machines{stage, fleet};
  Sandboxes sandboxes{stage, fleet};
  FileLocks file_locks{stage, runtime};
  const Services services{runtime, redis, docker, provisioner, machines, sandboxes, file_locks};
};

}  // namespace sandglass
