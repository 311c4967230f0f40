#include "providers/native_factory.hpp"

#include "providers/aio/provider.hpp"
#include "providers/ragflow/cloud_provider.hpp"

namespace sandglass {

std::unique_ptr<SandboxProvider> NativeFactory::make_sandbox_provider(const Services& services,
                                                                      const Scenario& scenario,
                                                                      std::string_view gateway) {
  if (!scenario.provider->native)
    throw RunFailure(fmt::format("{} has no native model", scenario.provider->name));
  return aio::make_provider(services, scenario, gateway);
}

std::unique_ptr<CodeProvider> NativeFactory::make_code_provider(const Services& services,
                                                                const Scenario& scenario,
                                                                std::string_view /*gateway*/) {
  return scenario.provider->name == "ragflow-tenki" ? ragflow::make_tenki_provider(services, scenario)
                                                    : ragflow::make_ucloud_provider(services, scenario);
}

}  // namespace sandglass
