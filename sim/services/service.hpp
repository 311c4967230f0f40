#pragma once

#include <memory>
#include <span>

#include "model/catalog/fake.hpp"
#include "model/catalog/fault.hpp"
#include "sim/services/bridge_call.hpp"

namespace sandglass {

class World;

/// What a service tells the rest of sandglass. services.cpp lists them.
struct ServiceInfo {
  std::span<const BackendInfo> backends;
  std::span<const Fault> faults;
  std::span<const BridgeOperation> operations;
  /// Makes its fake for one run. It may use the fakes of the services that are listed before it.
  Hook<std::unique_ptr<Fake>(World&)> make_fake;
};

std::span<const ServiceInfo* const> services();

}  // namespace sandglass
