#pragma once

#include <span>
#include <string_view>

#include "model/basics/enum_set.hpp"
#include "model/basics/time.hpp"

namespace sandglass {

/// What runs the sandboxes. A service may add another under the next free number, with no entry here.
enum class Backend : uint8_t { Docker, Provisioner, Cloud, Microvm, Host, Kubernetes };

enum class BackendTrait : uint8_t {
  Managed,          ///< its sandboxes are started and stopped
  Remote,           ///< its API is reached over a connection
  Hosted,           ///< a platform runs it, and may evict a sandbox or limit calls
  Metered,          ///< it has API keys, quotas and lifetimes
  Ports,            ///< an address is a port
  AddressesAreIds,  ///< an address names one sandbox for good
  ReportsGone,      ///< it stands between caller and sandbox, and says when the sandbox is gone
  SharedDisk,       ///< all gateways see the same files
  SingleProcess,    ///< it belongs to one gateway
  KillsAfterGrace,  ///< a stop takes ten seconds at most, unless the backend itself is stuck
};

struct BackendInfo {
  Backend backend;
  std::string_view name;
  std::string_view label;  ///< what a timeline calls it
  std::string_view unit;   ///< what a timeline calls one of its sandboxes
  Duration stop_timeout;   ///< how long its clients wait for a stop
  EnumSet<BackendTrait> traits;

  constexpr bool has(BackendTrait trait) const { return traits.contains(trait); }
};

/// Those of every service, in the order of their numbers.
std::span<const BackendInfo> backends();
const BackendInfo& info(Backend backend);

}  // namespace sandglass
