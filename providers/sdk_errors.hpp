#pragma once

#include "model/provider.hpp"

// The exception that each cloud SDK raises for a failed call. The native providers and the guest's
// stand-ins both take them from here.
namespace sandglass {

Failure tenki_error(Status status);

/// UCloud's SDK maps errors differently for its control API, for commands and for file transfers.
enum class UcloudSurface : uint8_t { Control, Command, Transfer };
Failure ucloud_error(UcloudSurface surface, Status status);

}  // namespace sandglass
