#pragma once

#include "model/catalog/native_provider.hpp"

namespace sandglass::aio {

std::unique_ptr<SandboxProvider> make_provider(const Services& services, const Scenario& scenario,
                                               std::string_view gateway);

extern const NativeProvider native;

}  // namespace sandglass::aio
