#pragma once

#include "model/provider.hpp"

namespace sandglass::aio {

std::unique_ptr<SandboxProvider> make_provider(const Services& services, const Scenario& scenario,
                                               std::string_view gateway);

}  // namespace sandglass::aio
