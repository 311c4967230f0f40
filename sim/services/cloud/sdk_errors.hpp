#pragma once

#include "model/provider.hpp"

// The exception that each cloud SDK raises for a failed call. The native providers and the guest's
// stand-ins both take them from here.
namespace sandglass {

Failure tenki_error(Status status);

/// E2B's SDK, and UCloud's fork of it, map errors differently for the control API, for commands and for file
/// transfers.
enum class E2bSurface : uint8_t { Control, Command, Transfer };
Failure e2b_error(E2bSurface surface, Status status);

}  // namespace sandglass
