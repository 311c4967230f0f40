#pragma once

#include <map>
#include <memory>
#include <typeindex>

#include "model/services.hpp"
#include "sim/run/gateway_runtime.hpp"
#include "sim/services/fleet/fleet.hpp"

namespace sandglass {

/// What fakes keep from one run to the next because it is costly to make. It must not affect any run.
class FakeCache {
 public:
  template <class Value>
  Value& get() {
    std::shared_ptr<void>& slot = values_[typeid(Value)];
    if (!slot) slot = std::make_shared<Value>();
    return *static_cast<Value*>(slot.get());
  }

 private:
  std::map<std::type_index, std::shared_ptr<void>> values_;
};

/// The fakes of one run.
class World {
 public:
  World(RunContext& context, FakeCache& fake_cache);

  RunContext& run;
  FakeCache& cache;
  GatewayRuntime runtime{run};
  Fakes fakes;
  const Services services;
  Fleet& fleet;

 private:
  Services make_fakes();
};

}  // namespace sandglass
